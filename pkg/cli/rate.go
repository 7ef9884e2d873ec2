package cli

import (
	"math"
	"strconv"
	"time"

	"github.com/belay-engine/belay/pkg/model/policy"
)

// rateFlag is a rate as the policy file writes it, such as 20/s or 300/m, or a bare number for each second.
type rateFlag struct{ policy.Rate }

func perSecond(count int) *rateFlag { return &rateFlag{policy.Rate{Calls: count, Per: time.Second}} }

func (*rateFlag) Type() string { return "rate" }

func (f *rateFlag) Set(text string) error {
	if number, err := strconv.ParseFloat(text, 64); err == nil && number > 0 {
		// A fraction is the nearest whole number of calls in a stretch of about a second, or longer.
		calls := math.Ceil(number)
		text = strconv.FormatFloat(calls, 'f', 0, 64) + "/" + policy.FormatDuration(time.Duration(math.Round(1000*calls/number))*time.Millisecond)
	}
	rate, err := policy.ParseRate(text)
	if err == nil {
		f.Rate = *rate
	}
	return err
}

func (f *rateFlag) eachSecond() float64 { return float64(f.Calls) / f.Per.Seconds() }
