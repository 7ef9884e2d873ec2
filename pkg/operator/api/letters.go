package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/belay-engine/belay/pkg/client"
	"github.com/belay-engine/belay/pkg/operator/view"
)

func (a *api) listLetters(r *http.Request) (page client.Page[client.DeadLetter], err error) {
	filter, badFilter := queryFilter(r, "since", "until")
	at, badCursor := readCursor(r)
	if err := cmp.Or(badFilter, badCursor); err != nil {
		return page, err
	}
	filter.After = at.position()
	found, err := a.History.DeadLetters(r.Context(), filter, at.Limit)
	return client.Page[client.DeadLetter]{Data: view.Each(found.Summaries, view.Letter), NextCursor: at.after(found.Next)}, err
}

func (a *api) listGroups(r *http.Request) (page client.Page[client.Group], err error) {
	filter, err := queryFilter(r, "since", "until")
	if err != nil {
		return page, err
	}
	groups, err := a.History.Groups(r.Context(), filter)
	if err != nil {
		return page, err
	}
	return pageOf(r, groups, view.Group)
}

func (a *api) getLetter(r *http.Request) (body client.DeadLetterDetails, err error) {
	id, err := pathID(r)
	if err != nil {
		return body, err
	}
	letter, err := a.Letters.Get(r.Context(), id, true)
	if err != nil {
		return body, err
	}
	return a.reader().Letter(r.Context(), letter.Record)
}

func (a *api) settleLetter(r *http.Request) (body client.DeadLetter, err error) {
	id, badID := pathID(r)
	request, badBody := decodeSelecting[client.SettleRequest](r)
	if err := cmp.Or(badID, badBody); err != nil {
		return body, err
	}
	if request.Done == nil {
		return body, badRequest("done must say whether the writes took effect: true or false")
	}
	if request.Remaining {
		if request.Keys != nil {
			return body, badRequest("give either keys or remaining")
		}
		if request.Keys, err = a.remainingDoubts(r.Context(), id); err != nil {
			return body, err
		}
	}
	settled, err := a.Settle(r.Context(), id, request.Keys, *request.Done)
	if err != nil {
		return body, err
	}
	return view.Letter(settled), nil
}

// remainingDoubts fails if there are none, as an empty list of keys would stand for all.
func (a *api) remainingDoubts(ctx context.Context, id uint64) ([]string, error) {
	letter, err := a.Letters.Get(ctx, id, true)
	if err != nil {
		return nil, err
	}
	contents, err := a.reader().LetterContents(ctx, letter.Record)
	if err != nil {
		return nil, err
	}
	if contents == nil || len(contents.RemainingDoubts()) == 0 {
		return nil, badRequest("the dead letter has no write in doubt that remains to be settled")
	}
	return contents.RemainingDoubts(), nil
}

func (a *api) discardLetter(r *http.Request) (body client.DeadLetter, err error) {
	id, err := pathID(r)
	if err != nil {
		return body, err
	}
	discarded, err := a.Discard(r.Context(), id)
	if err != nil {
		return body, err
	}
	return view.Letter(discarded), nil
}

func (a *api) discardLetters(r *http.Request) (body client.Discarded, err error) {
	request, err := decodeSelecting[client.DiscardRequest](r)
	if err != nil {
		return body, err
	}
	if request.IDs == nil && request.Filter == (client.Filter{}) && !request.All {
		return body, badRequest("give ids or a filter, or set all to discard every dead letter")
	}
	ids, err := a.selected(r.Context(), request.Selection)
	if err != nil {
		return body, err
	}
	discarded, err := a.DiscardAll(r.Context(), ids, request.DryRun)
	return client.Discarded{Discarded: discarded.Closed, Replaying: discarded.Replaying}, err
}

// selected fails if a letter that is named is not there.
func (a *api) selected(ctx context.Context, selection client.Selection) ([]uint64, error) {
	if selection.IDs == nil {
		filter, err := filterOf(selection.Filter)
		if err != nil {
			return nil, err
		}
		return a.History.LetterIDs(ctx, filter)
	}
	if selection.Filter != (client.Filter{}) {
		return nil, badRequest("give either ids or a filter")
	}
	var ids []uint64
	seen := map[client.ID]bool{}
	for _, id := range selection.IDs {
		if _, err := a.Letters.Get(ctx, uint64(id), false); err != nil {
			return nil, err
		}
		if !seen[id] {
			seen[id], ids = true, append(ids, uint64(id))
		}
	}
	return ids, nil
}
