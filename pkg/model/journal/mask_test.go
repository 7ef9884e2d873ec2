package journal

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/belay-engine/belay/pkg/model/item"
)

func maskOf(secrets ...string) *Mask {
	m := &Mask{}
	m.add(m.New(secrets))
	return m
}

// Texts are put together from secrets, placeholders and their fragments, as someone who has read history could.
func TestRevealUndoesHideForEveryText(t *testing.T) {
	secrets := []string{"made-up-key", "made-up-key-longer", `quo"ted\key`, "pin"}
	m := maskOf(secrets...)
	placeholder := m.Hide(secrets[0])
	// A caller's Authorization header becomes a secret too, whatever it holds.
	m.add(m.New([]string{"Bearer " + placeholder, "Bearer ma", "é]'made", "keymade", "ééé"}))
	pieces := append([]string{placeholder, placeholder[:labelLength], placeholder[:15], placeholder[15:], labelPrefix, "Bearer ", "]", "'", "é", "+3"}, secrets...)
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		text := ""
		for range 1 + random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		hidden := m.Hide(text)
		if strings.Contains(hidden, "-") || strings.Contains(hidden, `\`) || hidden == "pin" {
			t.Fatalf("%q is stored as %q", text, hidden)
		}
		if got := m.Reveal(hidden); got != text {
			t.Fatalf("%q came back as %q", text, got)
		}
		object := item.NewObject(1).SetText(text, text)
		if got, err := m.DecodeObject(m.EncodeObject(object)); err != nil || !item.Equal(got, object) {
			t.Fatalf("%s came back as %s, %v", item.JSON(object), item.JSON(got), err)
		}
	}
}

// With a pass for each secret, this would take many minutes.
func TestMaskHoldsASecretForEachOfManyItems(t *testing.T) {
	const count = 50_000
	m := &Mask{}
	for i := range count {
		m.add(m.New([]string{fmt.Sprintf("Bearer made-up-%d", i)}))
	}
	for i := range count {
		text := fmt.Sprintf("bad key Bearer made-up-%d.", i)
		if hidden := m.Hide(text); len(hidden) != len("bad key ].")+labelLength || m.Reveal(hidden) != text {
			t.Fatalf("%q is stored as %q", text, hidden)
		}
	}
}
