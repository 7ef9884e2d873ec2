package chaos

import "testing"

func TestServeIsKilledUnderLoad(t *testing.T) {
	r := newRig(t)
	serve := r.addServe(r.fleet.DataDir("data"))
	l := r.startLoad("onReceived")
	serve.Kill()
	r.start(serve)
	l.progress()
	r.must(serve.Stop())
	r.start(serve)
	l.audit(doubts)
}

func TestTwoServesCannotShareAFolder(t *testing.T) {
	r := newRig(t)
	dir := r.fleet.DataDir("data")
	r.addServe(dir)
	r.deploy("order", "onReceived", r.write("charge"))
	r.wantRefusal(r.program("belay", "serve", "--data", dir), "in use by another process")
	r.awaitStatus(r.trigger("order", ""), "success")
}
