package cli

import "testing"

func TestARateFlagTakesAPeriodOrABareNumber(t *testing.T) {
	for text, want := range map[string]float64{"20/s": 20, "300/m": 5, "90/15m": 0.1, "20": 20, "0.5": 0.5, "2.5": 2.5, "0.001": 0.001} {
		var flag rateFlag
		if err := flag.Set(text); err != nil || flag.eachSecond() != want {
			t.Errorf("%s gave %v a second, %v", text, flag.eachSecond(), err)
		}
	}
	for _, text := range []string{"", "0", "-1", "0/s", "20/", "fast", "NaN", "Inf", "1e300", "1e-300"} {
		if err := new(rateFlag).Set(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
