package dialect

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

// The providers share statuses between troubles that pass and those that do not, so their codes and words must tell.
var (
	quotaSigns = []string{
		"insufficient_quota", "credit_balance_exhausted", "spend_limit", "usage_limit_exceeded", "billing_hard_limit", // OpenAI
		"billing_error", "credit balance is too low", "api usage limits", // Anthropic
		"used all available credits", // xAI
		"free-models-per-day",        // OpenRouter
	}
	contextSigns = []string{
		"context_length_exceeded", "maximum context length", "exceeds the context", "request too large", // OpenAI, DeepSeek, OpenRouter, Ollama
		"prompt is too long", "exceed context limit", // Anthropic
		"exceeds the maximum number of tokens", // Gemini
		"maximum prompt length",                // xAI
		"too large for model",                  // Mistral
		"reduce the length of the messages",    // Groq
	}
	filterSigns = []string{"content_filter", "content_policy_violation", "requires moderation"}
	// garbledSigns come with a failing status, though it is the model that erred.
	garbledSigns = []string{"tool_use_failed", "json_validate_failed", "error parsing tool call"}
)

// Classify refines the failure of a status by what the provider says in its headers and body.
func Classify(failure *fault.Error, header http.Header, body item.Value) *fault.Error {
	problem := problemIn(body)
	words := strings.ToLower(strings.Join([]string{
		text(problem), text(problem, "code"), text(problem, "type"), text(problem, "message"),
		text(problem, "details", "error_code"), text(problem, "metadata", "raw"),
	}, "\n"))
	says := func(signs []string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(words, sign) })
	}
	failure.Detail = nil // as in n8n, a failed item's `error` is text
	failure.RetryAfter = cmp.Or(headerDelay(header), failure.RetryAfter, detailedDelay(problem), wordedDelay(words))
	switch unpaid := failure.Status == http.StatusPaymentRequired && failure.RetryAfter == 0; {
	case says(garbledSigns):
		failure.Code, failure.Status = fault.UnusableAnswer, 0
	case unpaid, says(quotaSigns), isDailyQuota(problem):
		failure.Code, failure.Permanent = fault.QuotaExhausted, true
	case failure.Status == http.StatusRequestEntityTooLarge, says(contextSigns):
		failure.Code, failure.Permanent = fault.ContextTooLong, true
	case says(filterSigns):
		failure.Code, failure.Permanent = fault.ModelRefused, true
	}
	return failure
}

// problemIn finds the error in a body. Gemini may put it in a list, and Mistral has its fields at the top.
func problemIn(body item.Value) item.Value {
	if several := item.AsArray(body); len(several) > 0 {
		body = several[0]
	}
	if problem := item.At(body, "error"); problem != nil {
		return problem
	}
	return body
}

// isDailyQuota tells Gemini's quota for a day from that for a minute. They have the same message, and both name a short delay.
func isDailyQuota(problem item.Value) bool {
	return slices.ContainsFunc(list(problem, "details"), func(detail item.Value) bool {
		return slices.ContainsFunc(list(detail, "violations"), func(violation item.Value) bool {
			return strings.Contains(text(violation, "quotaId"), "PerDay")
		})
	})
}

func headerDelay(header http.Header) time.Duration {
	return duration(cmp.Or(header.Get("Retry-After-Ms"), header.Get("X-Ms-Retry-After-Ms")) + "ms")
}

// detailedDelay reads Google's RetryInfo.
func detailedDelay(problem item.Value) (delay time.Duration) {
	for _, detail := range list(problem, "details") {
		delay = max(delay, duration(text(detail, "retryDelay")))
	}
	return delay
}

var delayInWords = regexp.MustCompile(`(?:try again|retry) (?:in|after) ((?:[\d.]+ ?(?:ms|h|m|s))+)`)

// wordedDelay reads a message such as "Please try again in 1m2.5s" or "retry after 6 seconds".
func wordedDelay(words string) time.Duration {
	if found := delayInWords.FindStringSubmatch(words); found != nil {
		return duration(strings.ReplaceAll(found[1], " ", ""))
	}
	return 0
}

// duration gives 0 for anything but a positive duration.
func duration(text string) time.Duration {
	parsed, _ := time.ParseDuration(text)
	return max(parsed, 0)
}

// embedded is the failure of a 2xx that holds an error. It has the status that the error names, or else that of a gateway's failure.
func embedded(problem item.Value) *fault.Error {
	status := http.StatusBadGateway
	switch named, code := count(problem, "code"), cmp.Or(text(problem, "code"), text(problem, "type")); {
	case named >= 400 && named <= 599:
		status = named
	case strings.HasPrefix(code, "rate_limit"):
		status = http.StatusTooManyRequests
	case strings.HasPrefix(code, "invalid_"):
		status = http.StatusBadRequest
	}
	return Failure(status, item.NewObject(1).Set("error", problem))
}

// Failure is that of an answer with a status and a body.
func Failure(status int, body item.Value) *fault.Error {
	const longestShown = 4 << 10
	shown := item.JSON(body)
	failure := fault.New(fault.Code("http_"+strconv.Itoa(status)), "%d - %s", status, strings.ToValidUTF8(shown[:min(len(shown), longestShown)], ""))
	failure.Status = status
	return Classify(failure, nil, body)
}

// foreign is the failure for a 2xx that the provider cannot have written, such as a proxy's page.
func foreign() *fault.Error {
	return fault.New("EPROTO", "the answer is not one that this kind of model gives; check the address in the credential")
}

// Refusal is the failure of an answer that the model or its provider's filter held back.
func Refusal(why string) *fault.Error {
	failure := fault.New(fault.ModelRefused, "the model refused to answer: %s", why)
	failure.Permanent = true
	return failure
}
