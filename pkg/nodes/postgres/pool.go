package postgres

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/belay-engine/belay/pkg/expr/field"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/node/outbound"
)

// idleTimeout is how long an unused connection is kept.
const idleTimeout = 10 * time.Second

// database is a Postgres credential.
type database struct {
	host, address, name, user, password string
	tls, anyCertificate                 bool
	mostConnections                     int
}

func databaseFor(c *node.Context) (database, error) {
	data, err := c.Credential("postgres")
	if err != nil {
		return database{}, err
	}
	return databaseOf(data)
}

func (db database) summary(verb string) string {
	return "Postgres " + verb + " on " + db.address + "/" + db.name
}

func databaseOf(data *item.Object) (database, error) {
	db := database{
		host: cmp.Or(data.Text("host"), "localhost"), name: cmp.Or(data.Text("database"), "postgres"),
		user: cmp.Or(data.Text("user"), "postgres"), password: data.Text("password"),
		anyCertificate: item.Truthy(data.Get("allowUnauthorizedCerts")), mostConnections: 100,
	}
	db.address = net.JoinHostPort(db.host, cmp.Or(data.Text("port"), "5432"))
	db.tls = db.anyCertificate || cmp.Or(data.Text("ssl"), "disable") != "disable"
	if most := field.Number(data.Get("maxConnections")); most >= 1 {
		db.mostConnections = int(min(most, 10_000))
	}
	switch {
	case item.Truthy(data.Get("sshTunnel")):
		return db, node.Unsupported("the Postgres credential's SSH tunnel")
	case strings.ContainsAny(db.host, "/,"):
		return db, errors.New("the Postgres credential's host must be one name or address")
	}
	return db, nil
}

// connect uses the credential alone, and none of the PG variables or files of the worker's own account.
func (db database) connect(ctx context.Context, limit time.Duration, boundary outbound.Boundary) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig("host=unused password=unused sslmode=disable sslrootcert='' sslnegotiation=postgres target_session_attrs=any")
	if err != nil {
		return nil, err
	}
	config.Host, config.Database, config.User, config.Password = db.host, db.name, db.user, db.password
	config.RuntimeParams = map[string]string{"application_name": "belay", "client_encoding": "UTF8", "DateStyle": "ISO", "standard_conforming_strings": "on"}
	config.ConnectTimeout, config.MaxProtocolMessageBodyLen = limit, 256<<20
	if db.tls {
		config.TLSConfig = &tls.Config{ServerName: db.host, InsecureSkipVerify: db.anyCertificate}
	}
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(outbound.Client).Dial(ctx, db.address, boundary)
	}
	return pgconn.ConnectConfig(ctx, config)
}

// Pools keeps connections for each credential. The zero value is ready.
type Pools struct {
	mu     sync.Mutex
	byName map[database]*pool
}

type pool struct {
	// places holds a token for each connection in use.
	places chan struct{}
	// idle maps a connection to the timer that closes it.
	idle map[*pgconn.PgConn]*time.Timer
	// users counts those who hold a place or wait for one.
	users int
}

// execute runs a batch on one of the connections.
func (ps *Pools) execute(ctx context.Context, work *batch, db database, limit time.Duration, boundary outbound.Boundary) ([]byte, error) {
	conn, release, err := ps.acquire(ctx, db, limit, boundary)
	if err != nil {
		return nil, connectFailure(db, limit, err)
	}
	defer release()
	return work.execute(ctx, conn, db)
}

// acquire returns a live connection with nothing left of an earlier session.
func (ps *Pools) acquire(ctx context.Context, db database, limit time.Duration, boundary outbound.Boundary) (conn *pgconn.PgConn, release func(), err error) {
	p := ps.join(db)
	select {
	case p.places <- struct{}{}:
	case <-ctx.Done():
		ps.leave(db, nil)
		return nil, nil, context.Cause(ctx)
	}
	if conn = ps.takeIdle(p); conn == nil || !reset(ctx, conn, limit) {
		conn, err = db.connect(ctx, limit, boundary)
	}
	release = func() {
		ps.leave(db, conn)
		<-p.places
	}
	if err != nil {
		release()
	}
	return conn, release, err
}

// reset also finds a connection that died while idle, before a write could be left in doubt on it.
func reset(ctx context.Context, conn *pgconn.PgConn, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := conn.Exec(ctx, "DISCARD ALL").Close()
	if err != nil {
		hangUp(conn)
	}
	return err == nil
}

// hangUp also rolls back whatever is open.
func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx)
}

func (ps *Pools) join(db database) *pool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.byName == nil {
		ps.byName = map[database]*pool{}
	}
	if ps.byName[db] == nil {
		ps.byName[db] = &pool{places: make(chan struct{}, db.mostConnections), idle: map[*pgconn.PgConn]*time.Timer{}}
	}
	ps.byName[db].users++
	return ps.byName[db]
}

func (ps *Pools) takeIdle(p *pool) *pgconn.PgConn {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for conn, timer := range p.idle {
		if timer.Stop() {
			delete(p.idle, conn)
			return conn
		}
	}
	return nil
}

// leave keeps a connection, which may be nil, if it is fit for another use.
func (ps *Pools) leave(db database, conn *pgconn.PgConn) {
	if conn != nil && (conn.IsClosed() || conn.IsBusy() || conn.TxStatus() != 'I') {
		hangUp(conn)
		conn = nil
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := ps.byName[db]
	if p.users--; conn != nil {
		p.idle[conn] = time.AfterFunc(idleTimeout, func() {
			hangUp(conn)
			ps.mu.Lock()
			defer ps.mu.Unlock()
			delete(p.idle, conn)
			ps.forgetUnused(db)
		})
	}
	ps.forgetUnused(db)
}

func (ps *Pools) forgetUnused(db database) {
	if p := ps.byName[db]; p.users == 0 && len(p.idle) == 0 {
		delete(ps.byName, db)
	}
}
