package journal

import (
	"crypto/rand"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

// A placeholder is a label and a closing mark, as in "[redacted abcdefgh2345]".
const (
	labelPrefix = "[redacted "
	labelRandom = 12
	labelLength = len(labelPrefix) + labelRandom
	closingMark = ']'
	// overlapMark and a number follow the label of a secret that began so many bytes inside the one before.
	overlapMark = '+'
	// literalMark follows a label that was in the text itself.
	literalMark = '\''
)

// Mask keeps secrets out of what is stored. It works by value, so a secret
// stays hidden wherever a workflow copies it. Each is replaced with a random
// placeholder, which only a holder of the keyring can turn back.
//
// Reveal undoes Hide for every text. So a placeholder that someone has read in
// history and sends in again, by any way, stays the text that it is.
// A nil *Mask changes nothing.
type Mask struct {
	// labels maps each secret to its label, and secrets is the reverse.
	labels, secrets map[string]string
	finder          finder
}

// New returns placeholders for those texts that the mask lacks, or nil if it has them all.
func (m *Mask) New(texts []string) *pb.Secrets {
	var fresh *pb.Secrets
	for _, text := range texts {
		if text == "" || m.labels[text] != "" {
			continue
		}
		if fresh == nil {
			fresh = &pb.Secrets{ByPlaceholder: map[string]string{}}
		}
		fresh.ByPlaceholder[labelPrefix+strings.ToLower(rand.Text()[:labelRandom])+string(closingMark)] = text
	}
	return fresh
}

func (m *Mask) add(secrets *pb.Secrets) {
	if m.labels == nil {
		m.labels, m.secrets = map[string]string{}, map[string]string{}
	}
	for placeholder, text := range secrets.GetByPlaceholder() {
		label := strings.TrimSuffix(placeholder, string(closingMark))
		m.labels[text], m.secrets[label] = label, text
		m.finder.add(text)
	}
}

var anyPlaceholder = regexp.MustCompile(fmt.Sprintf(`%s[a-z2-7]{%d}'*(\+\d+)?\]`, regexp.QuoteMeta(labelPrefix), labelRandom))

// ReplacePlaceholders puts one text in the place of every mask's placeholders, which differ from run to run.
func ReplacePlaceholders(text, with string) string {
	return anyPlaceholder.ReplaceAllLiteralString(text, with)
}

// Texts returns the secrets themselves, for an execution that takes over this one's items.
func (m *Mask) Texts() []string { return slices.Sorted(maps.Keys(m.labels)) }

func (m *Mask) empty() bool { return m == nil || len(m.secrets) == 0 }

// Hide replaces each secret in text. Its time does not grow with the number of secrets.
func (m *Mask) Hide(text string) string {
	if m.empty() {
		return text
	}
	if label := m.labels[text]; label != "" {
		return label + string(closingMark)
	}
	var hidden []byte
	done := 0
	for start, end := range m.finder.cover(text, m.labels) {
		hidden = append(hidden, m.markLiterals(text[done:max(start, done)])...)
		hidden = append(hidden, m.labels[text[start:end]]...)
		if start < done {
			hidden = strconv.AppendInt(append(hidden, overlapMark), int64(done-start), 10)
		}
		hidden, done = append(hidden, closingMark), end
	}
	if done == 0 {
		return m.markLiterals(text)
	}
	return string(hidden) + m.markLiterals(text[done:])
}

func (m *Mask) markLiterals(text string) string {
	return m.replaceLabels(text, func(label, rest string) (string, string) { return label + string(literalMark), rest })
}

// Reveal reverses Hide.
func (m *Mask) Reveal(text string) string {
	return m.reveal(text, func(secret string) string { return secret })
}

// reveal makes one pass, so a secret that holds a placeholder is not read again.
func (m *Mask) reveal(text string, spell func(secret string) string) string {
	return m.replaceLabels(text, func(label, rest string) (string, string) {
		if after, closed := strings.CutPrefix(rest, string(closingMark)); closed {
			return spell(m.secrets[label]), after
		}
		if overlap, overlaps := strings.CutPrefix(rest, string(overlapMark)); overlaps {
			number, after, _ := strings.Cut(overlap, string(closingMark))
			if shared, err := strconv.ParseUint(number, 10, 31); err == nil && int(shared) < len(m.secrets[label]) {
				return spell(m.secrets[label][shared:]), after
			}
		}
		return label, strings.TrimPrefix(rest, string(literalMark))
	})
}

// replaceLabels calls replace for each of the mask's labels in text, with what follows it, and goes on with the rest that it returns.
func (m *Mask) replaceLabels(text string, replace func(label, rest string) (replacement, unread string)) string {
	if m.empty() || !strings.Contains(text, labelPrefix) {
		return text
	}
	var replaced strings.Builder
	for {
		at := strings.Index(text, labelPrefix)
		if at < 0 || at+labelLength > len(text) {
			return replaced.String() + text
		}
		replaced.WriteString(text[:at])
		piece, rest := labelPrefix, text[at+len(labelPrefix):]
		if label := text[at : at+labelLength]; m.secrets[label] != "" {
			piece, rest = replace(label, text[at+labelLength:])
		}
		replaced.WriteString(piece)
		text = rest
	}
}

func (m *Mask) appendJSON(out []byte, value item.Value) []byte {
	var encoder item.Encoder
	if !m.empty() {
		encoder.Rewrite = m.Hide
	}
	return encoder.Append(out, value)
}

func (m *Mask) decode(data []byte) (item.Value, error) {
	return item.ParseStored(m.reveal(string(data), credential.JSONEscaped))
}

// EncodeObject gives nothing for a nil object.
func (m *Mask) EncodeObject(object *item.Object) []byte {
	if object == nil {
		return nil
	}
	return m.appendJSON(nil, object)
}

// DecodeObject reverses EncodeObject.
func (m *Mask) DecodeObject(data []byte) (*item.Object, error) {
	if len(data) == 0 {
		return nil, nil
	}
	value, err := m.decode(data)
	return item.AsObject(value), err
}
