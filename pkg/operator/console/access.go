package console

import (
	"cmp"
	"math"
	"net/http"
	"strings"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/operator/access"
	"github.com/belay-engine/belay/pkg/operator/view"
)

// auditPagesRead bounds a search of the audit log, which has no index. The page then offers to go on.
const auditPagesRead = 40

type accessView struct {
	Keys []client.Key
	listing[auditEntry]
}

type auditEntry struct {
	client.AuditEntry
	// Given holds the request's options, each as its name and its value.
	Given []string
}

// auditFilter selects entries. An empty field selects everything.
type auditFilter struct {
	key, text, answer string
	first, last       int64
}

func (f auditFilter) takes(e auditEntry) bool {
	at, refused := e.At.UnixNano(), e.Status >= http.StatusBadRequest
	inRange := at >= f.first && at <= cmp.Or(f.last, math.MaxInt64)
	answered := f.answer == "" || e.Status != 0 && refused == (f.answer == "refused")
	words := strings.Join(append([]string{e.Key, e.Via, e.Address, e.Request, e.Result}, e.Given...), "\n")
	return inRange && answered && (f.key == "" || f.key == e.Key) && strings.Contains(strings.ToLower(words), f.text)
}

func (c *console) access(r *http.Request) (page, error) {
	query := r.URL.Query()
	first, last, err := rangeOf(query)
	if err != nil {
		return page{}, err
	}
	keys, err := ask[client.Page[client.Key]](c, r, "/keys?limit=1000")
	if err != nil {
		return page{}, err
	}
	filter := auditFilter{query.Get("key"), strings.ToLower(strings.TrimSpace(query.Get("search"))), query.Get("answer"), first, last}
	shown := accessView{Keys: keys.Data}
	shown.listing, err = c.searchAudit(r, filter, query.Get("after"))
	names := view.Each(keys.Data, func(key client.Key) option { return optionOf(key.Name) })
	shown.Choices = []choice{
		choiceOf("key", "Key", filter.key, append(names, optionOf(access.RootName))),
		choiceOf("answer", "Answer", filter.answer, []option{{"accepted", "Accepted"}, {"refused", "Refused"}}),
	}
	return page{template: "access", Section: "access", Title: "Access", Data: shown}, err
}

func (c *console) searchAudit(r *http.Request, filter auditFilter, cursor string) (found listing[auditEntry], err error) {
	for read := 0; read < auditPagesRead && len(found.Rows) < rowsShown; read++ {
		entries, err := askPage[client.AuditEntry](c, r, "/audit", rowsShown, cursor)
		if err != nil {
			return found, err
		}
		for _, entry := range view.Each(entries.Data, auditEntryOf) {
			if filter.takes(entry) {
				found.Rows = append(found.Rows, entry)
			}
		}
		if entries.NextCursor == nil || entries.Data[0].At.UnixNano() < filter.first {
			return found, nil
		}
		cursor = *entries.NextCursor
	}
	found.Older = cursor
	return found, nil
}

func auditEntryOf(entry client.AuditEntry) auditEntry {
	shown := auditEntry{AuditEntry: entry}
	options, _ := item.Parse(string(entry.Options)) // the API has written them
	for name, value := range item.AsObject(options).All() {
		text, isText := value.(item.String)
		if !isText {
			text = item.String(item.JSON(value))
		}
		shown.Given = append(shown.Given, name+": "+string(text))
	}
	return shown
}
