package guarantees

import (
	"net/http"
	"testing"

	"github.com/belay-engine/belay/internal/sketch"
)

func TestAFailureThatAScriptCaughtIsNotSentAgainBesideItsStandIn(t *testing.T) {
	t.Parallel()
	scripts := []struct {
		name, code string
		// fails is the call that the script catches, and standIn the one that it makes in its place.
		fails, standIn string
	}{
		{"a fallback", `try { await send('/primary') } catch { await send('/backup') }`, "/primary", "/backup"},
		{"its own loop", `for (;;) { try { await send('/charge'); break } catch {} }`, "/charge", "/charge"},
		{"a look-up", `const id = Math.random(); try { await read('/find') } catch { await send('/create?id=' + id) }`, "/find", "/create"},
	}
	// Each way runs the script again after its last call has failed, and returns the execution that must succeed.
	ways := map[string]func(*rig, sketch.Node) string{
		"a retry": func(r *rig, pay sketch.Node) string {
			r.deploy(hooked(pay.Retrying(2, 10)))
			return r.start("{}")
		},
		"a replay": func(r *rig, pay sketch.Node) string {
			r.deploy(hooked(pay))
			return r.replay(r.start("{}"), "{}")
		},
		"its parent's retry": func(r *rig, pay sketch.Node) string {
			r.deploy(hooked(sketch.Call("Child", r.deploy(called(pay)), "once").Retrying(2, 10)))
			return r.start("{}")
		},
	}
	for _, script := range scripts {
		for way, again := range ways {
			t.Run(script.name+" and "+way, func(t *testing.T) {
				r := newRig(t)
				r.shop.fail(script.fails, 503)
				r.shop.fail("/receipt", 503)
				r.reaches(again(r, r.script("Pay", script.code+`; await send('/receipt')`)), "success")
				r.took(script.standIn, "/receipt")
				equal(r, "the receipt's keys", r.shop.keys("/receipt"), 1)
			})
		}
	}
}

func TestAFailureBesideAWriteIsStillRetried(t *testing.T) {
	r := newRig(t)
	r.shop.fail("/first", 503)
	r.deploy(hooked(r.script("Both", `await Promise.all([send('/first'), send('/second')])`).Retrying(2, 10)))
	r.reaches(r.start("{}"), "success")
	r.took("/first", "/second")
	equal(r, "the keys", r.shop.keys("/first"), 1)
}

func TestAFailureOnAnErrorOutputIsNotSentAgainBesideItsStandIn(t *testing.T) {
	r := newRig(t)
	r.shop.fail("/primary", 503)
	r.shop.fail("/receipt", 503)
	r.deploy(hooked(r.post("Primary", "/primary").ErrorOutput()).Branch("Primary", 1, r.post("Backup", "/backup"), r.post("Receipt", "/receipt")))
	r.reaches(r.replay(r.start("{}"), "{}"), "success")
	r.took("/backup", "/receipt")
}

func TestADoubtOnAnErrorOutputIsNotSentAgainBesideItsStandIn(t *testing.T) {
	r := newRig(t)
	r.shop.fail("/primary", hangUp, hangUp)
	r.shop.fail("/receipt", 503)
	r.deploy(hooked(r.post("Primary", "/primary").Retrying(2, 10).ErrorOutput()).Branch("Primary", 1, r.post("Backup", "/backup"), r.post("Receipt", "/receipt")))
	id := r.start("{}")
	r.letter(id)
	equal(r, "the answer to settling", r.settle(id, false).Status, http.StatusOK)
	r.reaches(r.replay(id, "{}"), "success")
	equal(r, "the calls to the primary", len(r.shop.callsTo("/primary")), 2)
	equal(r, "the calls to the backup", len(r.shop.callsTo("/backup")), 1)
	r.letters(0)
}

// changeDuringRetry makes a change while the second of three orders is between two tries of a node named Charge.
func (r *rig) changeDuringRetry(charge sketch.Node, change func()) {
	r.Helper()
	r.shop.fail("/charge 2", 503)
	release := r.shop.stall("/charge 2")
	const order = "?n={{ $('Rows').item.json.n }}"
	// The wait is long enough to park, so that the node's run is taken up again from the journal.
	r.deploy(hooked(sketch.Rows(), charge.Retrying(2, 2000).ErrorOutput(), r.post("Receipt", "/receipt"+order)).Branch("Charge", 1, r.post("Cancel", "/cancel"+order)))
	id := r.start(threeRows)
	r.awaitCalls("/charge", 3)
	change()
	release()
	r.reaches(id, "success")
}

func TestAChangedVariableLeavesFinishedItemsAndTheRetryAlone(t *testing.T) {
	r := newRig(t)
	r.API(http.MethodPost, "variables", `{"key":"note","value":"old"}`)
	r.changeDuringRetry(r.post("Charge", "/charge?n={{ $json.n }}&note={{ $vars.note }}"), func() {
		r.API(http.MethodPut, "variables/"+r.List("variables?limit=1")[0].Text("id"), `{"key":"note","value":"new"}`)
	})
	r.took("/charge 1", "/charge 2", "/charge 3", "/receipt 1", "/receipt 2", "/receipt 3")
	equal(r, "the retry's note", r.shop.callsTo("/charge 2")[1].Query("note"), "old")
	equal(r, "the retry's keys", r.shop.keys("/charge 2"), 1)
}

// chargeWithCredential returns a node named Charge, and the id of its credential.
func (r *rig) chargeWithCredential() (charge sketch.Node, id string) {
	id = r.API(http.MethodPost, "credentials", `{"name":"Shop","type":"httpBearerAuth","data":{"token":"the-shop's-token"}}`).Text("id")
	charge = sketch.New("Charge", "httpRequest", 4.2, `{"method":"POST","url":"=`+r.shop.URL+`/charge?n={{ $json.n }}",
		"authentication":"genericCredentialType","genericAuthType":"httpBearerAuth"}`).With(`{"credentials":{"httpBearerAuth":{"name":"Shop"}}}`)
	return charge, id
}

func TestAChangedCredentialLeavesFinishedItemsAlone(t *testing.T) {
	r := newRig(t)
	charge, id := r.chargeWithCredential()
	r.changeDuringRetry(charge, func() { r.API(http.MethodPatch, "credentials/"+id, `{"data":{"token":"the-next-token"}}`) })
	r.took("/charge 1", "/charge 2", "/charge 3", "/receipt 1", "/receipt 2", "/receipt 3")
	equal(r, "the retry's keys", r.shop.keys("/charge 2"), 1)
}

func TestADeletedCredentialLeavesFinishedItemsAlone(t *testing.T) {
	r := newRig(t)
	charge, id := r.chargeWithCredential()
	r.changeDuringRetry(charge, func() { r.API(http.MethodDelete, "credentials/"+id, "") })
	r.took("/charge 1", "/charge 3", "/receipt 1", "/cancel 2", "/receipt 3")
}

func TestAScriptsConcurrentCallsTakeEffectOnce(t *testing.T) {
	t.Parallel()
	scripts := map[string]struct {
		code string
		want []string
	}{
		"a stand-in beside a write": {
			`await Promise.all([send('/first').catch(() => send('/backup')), send('/second')]); await send('/receipt')`, []string{"/backup", "/second", "/receipt"},
		},
		"a stand-in after both": {
			`const [first] = await Promise.allSettled([send('/first'), send('/second')]); if (first.reason) await send('/backup'); await send('/receipt')`,
			[]string{"/backup", "/second", "/receipt"},
		},
		"a read in between": {`try { await send('/first') } catch { await read('/why'); await send('/backup') } await send('/receipt')`, []string{"/backup", "/receipt"}},
	}
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.shop.fail("/first", 503)
			r.shop.fail("/receipt", 503)
			r.deploy(hooked(r.script("Pay", script.code).Retrying(2, 10)))
			r.reaches(r.start("{}"), "success")
			r.took(script.want...)
		})
	}
}

func TestAScriptThatReportsAFailureAndThrowsItCanBeReplayed(t *testing.T) {
	r := newRig(t)
	r.shop.fail("/charge", 503)
	r.deploy(hooked(r.script("Pay", `try { await send('/charge') } catch (e) { await send('/report'); throw e }`)))
	id := r.start("{}")
	r.reaches(r.replay(id, "{}"), "error")
	r.took("/report")
	r.reaches(r.replay(id, `{"from":"Pay","confirm":true}`), "success")
	r.took("/charge", "/report")
}
