package deploy

import "testing"

func TestTheAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	run(t, "promtool", "check", "rules", "../../deploy/prometheus/alerts.yaml")
	run(t, "promtool", "test", "rules", "testdata/alerts_test.yaml")
}
