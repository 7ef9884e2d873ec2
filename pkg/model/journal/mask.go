package journal

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/pb"
)

const (
	placeholderPrefix = "[redacted "
	// shortSecret is the length below which a secret is masked only where it is
	// a whole value; inside other text it would match by chance.
	shortSecret = 6
)

// Mask keeps secrets out of what is stored. It works by value, so a secret
// stays hidden wherever a workflow copies it. Each is replaced with a random
// placeholder, which only a holder of the keyring can turn back. A nil *Mask
// changes nothing.
type Mask struct {
	// secrets are longest first, so that one inside another does not split it.
	secrets []secret
}

type secret struct{ text, placeholder string }

// New returns placeholders for those texts that the mask lacks, or nil if it has them all.
func (m *Mask) New(texts []string) *pb.Secrets {
	var fresh *pb.Secrets
	for _, text := range texts {
		if text == "" || slices.ContainsFunc(m.secrets, func(s secret) bool { return s.text == text }) {
			continue
		}
		if fresh == nil {
			fresh = &pb.Secrets{ByPlaceholder: map[string]string{}}
		}
		fresh.ByPlaceholder[placeholderPrefix+strings.ToLower(rand.Text()[:12])+"]"] = text
	}
	return fresh
}

func (m *Mask) add(secrets *pb.Secrets) {
	for placeholder, text := range secrets.GetByPlaceholder() {
		m.secrets = append(m.secrets, secret{text, placeholder})
	}
	slices.SortStableFunc(m.secrets, func(a, b secret) int { return cmp.Compare(len(b.text), len(a.text)) })
}

// Texts returns the secrets themselves, for an execution that takes over this one's items.
func (m *Mask) Texts() []string {
	var texts []string
	for _, s := range m.secrets {
		texts = append(texts, s.text)
	}
	return texts
}

func (m *Mask) empty() bool { return m == nil || len(m.secrets) == 0 }

// Hide replaces each secret in text.
func (m *Mask) Hide(text string) string {
	if m.empty() {
		return text
	}
	for _, s := range m.secrets {
		if text == s.text {
			return s.placeholder
		}
		if len(s.text) >= shortSecret {
			text = strings.ReplaceAll(text, s.text, s.placeholder)
		}
	}
	return text
}

// Reveal reverses Hide.
func (m *Mask) Reveal(text string) string {
	if m.empty() || !strings.Contains(text, placeholderPrefix) {
		return text
	}
	for _, s := range slices.Backward(m.secrets) {
		text = strings.ReplaceAll(text, s.placeholder, s.text)
	}
	return text
}

func (m *Mask) appendJSON(out []byte, value item.Value) []byte {
	var encoder item.Encoder
	if !m.empty() {
		encoder.Rewrite = m.Hide
	}
	return encoder.Append(out, value)
}

func (m *Mask) decode(data []byte) (item.Value, error) {
	text := string(data)
	if !m.empty() && strings.Contains(text, placeholderPrefix) {
		for _, s := range slices.Backward(m.secrets) {
			quoted := item.JSON(item.String(s.text))
			text = strings.ReplaceAll(text, s.placeholder, quoted[1:len(quoted)-1])
		}
	}
	return item.ParseStored(text)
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
