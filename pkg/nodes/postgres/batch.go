package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/belay-engine/belay/pkg/model/capacity"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node/outbound"
	"github.com/belay-engine/belay/pkg/nodes/postgres/query"
)

// batch is the statements of some items, which take effect together or not at all.
type batch struct {
	items   [][]query.Statement
	decoder decoder
	// limit bounds the bytes of the result.
	limit int

	conn *pgconn.PgConn
	// types holds the parameters' types for each statement that has been described.
	types map[string][]uint32
	// result is a JSON array with {rows, selected} for each item.
	result []byte
	// loan counts the result. It does not wait for room, because whoever has room may be waiting for the connection.
	loan capacity.Loan
	// committing is true while a statement that would commit is unanswered, and committed once one has.
	committing, committed bool
}

// resultCopies counts a result as it is held, as it is sealed and in the journal.
const resultCopies = 3

var (
	errTooLarge = errors.New("too large")
	errNoRow    = errors.New("no row matches the one that is to be updated")
	errSettings = errors.New("a query needs client_encoding to be UTF8 and standard_conforming_strings to be on")
)

// execute returns the result, or a failure that says whether anything can have been committed.
func (b *batch) execute(ctx context.Context, conn *pgconn.PgConn, db database) ([]byte, error) {
	b.conn, b.types = conn, map[string][]uint32{}
	b.loan = capacity.Borrow(ctx)
	err := b.transact(ctx)
	b.loan.Keep(resultCopies * len(b.result))
	if err == nil {
		return b.result, nil
	}
	delivery := fault.Refused
	reply, answered := errors.AsType[*pgconn.PgError](err)
	// A FATAL reply, unlike an ERROR, can come after the commit.
	if b.committed || b.committing && (!answered || cmp.Or(reply.SeverityUnlocalized, reply.Severity) != "ERROR") {
		delivery = fault.InDoubt
	}
	switch {
	case answered:
		return nil, serverFailure(reply, delivery)
	case errors.Is(err, errNoRow), errors.Is(err, errSettings):
		return nil, &fault.Error{Code: fault.NodeFailed, Message: err.Error(), Delivery: delivery, Detail: item.NewObject(0)}
	case errors.Is(err, errTooLarge):
		failure := fault.New(fault.Limit, "the rows are larger than the limit of %d bytes (BELAY_MAX_RESPONSE_BYTES)", b.limit)
		failure.Delivery, failure.Permanent = delivery, true
		return nil, failure
	}
	return nil, outbound.NetworkFailure(db.address, 0, err, delivery)
}

func connectFailure(db database, limit time.Duration, err error) *fault.Error {
	if reply, answered := errors.AsType[*pgconn.PgError](err); answered {
		return serverFailure(reply, fault.Unsent)
	}
	return outbound.NetworkFailure(db.address, limit, err, fault.Unsent)
}

// passingTrouble matches the SQLSTATEs of lost connections, deadlocks, lack of resources, locks and restarts.
var passingTrouble = regexp.MustCompile(`^(08|40|53|55P03|57P0[123])`)

func serverFailure(reply *pgconn.PgError, delivery fault.Delivery) *fault.Error {
	failure := &fault.Error{Code: fault.Code("postgres_" + reply.Code), Message: reply.Message, Description: cmp.Or(reply.Detail, reply.Hint), Delivery: delivery}
	failure.Detail = item.NewObject(2).SetText("code", reply.Code).SetText("description", failure.Description)
	if passingTrouble.MatchString(reply.Code) { // so that retry policies see it as one
		failure.Status = http.StatusServiceUnavailable
	}
	return failure
}

func (b *batch) command(ctx context.Context, sql string) error { return b.conn.Exec(ctx, sql).Close() }

func (b *batch) transact(ctx context.Context) error {
	// A lone statement is its own transaction, and some, such as VACUUM, run in no other.
	if len(b.items) > 1 || len(b.items) == 1 && len(b.items[0]) > 1 {
		if err := b.command(ctx, "BEGIN"); err != nil {
			return err
		}
	}
	b.result = []byte{'['}
	for _, statements := range b.items {
		b.result = append(separate(b.result), `{"rows":[`...)
		selected := true
		for _, statement := range statements {
			tag, err := b.send(ctx, statement)
			if err != nil {
				return err
			}
			selected = selected && tag.Select()
		}
		b.result = fmt.Appendf(b.result, `],"selected":%t}`, selected)
	}
	if b.result = append(b.result, ']'); b.conn.TxStatus() == 'I' {
		return nil
	}
	b.committing = true
	return b.command(ctx, "COMMIT")
}

// separate adds the comma that goes before any but the first element of a JSON array.
func separate(json []byte) []byte {
	if json[len(json)-1] == '[' {
		return json
	}
	return append(json, ',')
}

var commits = regexp.MustCompile(`(?i)^(commit|end)\b`)

// send runs a statement and adds its rows to the result.
func (b *batch) send(ctx context.Context, statement query.Statement) (tag pgconn.CommandTag, err error) {
	// The quoting of values relies on both, and an earlier statement can have changed them.
	if b.conn.ParameterStatus("client_encoding") != "UTF8" || b.conn.ParameterStatus("standard_conforming_strings") != "on" {
		return tag, errSettings
	}
	types, err := b.parameterTypes(ctx, statement)
	if err != nil {
		return tag, err
	}
	values := make([][]byte, len(statement.Arguments))
	for i, argument := range statement.Arguments {
		values[i] = encode(argument, types[i])
	}
	b.committing = b.conn.TxStatus() == 'I' || commits.MatchString(statement.SQL)
	rows := b.conn.ExecParams(ctx, statement.SQL, values, types, nil, nil)
	for rows.NextRow() {
		row := item.NewObject(len(rows.Values()))
		for i, column := range rows.FieldDescriptions() {
			row.Set(column.Name, b.decoder.decode(column.DataTypeOID, rows.Values()[i]))
		}
		if b.result = item.AppendJSON(separate(b.result), row); len(b.result) > b.limit {
			return tag, errTooLarge
		}
		if size := resultCopies * cap(b.result); !b.loan.Covers(size) {
			_ = b.loan.Reserve(capacity.WithoutWaiting(ctx), size) // only a wait can fail
		}
	}
	if tag, err = rows.Close(); err != nil {
		return tag, err
	}
	if statement.NeedsRow && tag.RowsAffected() == 0 {
		b.committing = false
		return tag, errNoRow
	}
	b.committed, b.committing = b.committed || b.committing, false
	return tag, nil
}

// parameterTypes asks the server what each value's place calls for.
func (b *batch) parameterTypes(ctx context.Context, statement query.Statement) ([]uint32, error) {
	types, described := b.types[statement.SQL]
	if described || statement.Arguments == nil {
		return types, nil
	}
	description, err := b.conn.Prepare(ctx, "", statement.SQL, nil)
	if err != nil {
		return nil, err
	}
	if len(description.ParamOIDs) != len(statement.Arguments) {
		return nil, errors.New("the server counted other parameters than were sent")
	}
	b.types[statement.SQL] = description.ParamOIDs
	return description.ParamOIDs, nil
}
