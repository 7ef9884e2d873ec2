package terminal

import "testing"

func TestUsersTextStaysText(t *testing.T) {
	const text = "a\x1b[2J\r\nb\u009b\u202ec\u2028d\té"
	if got, want := Line(text), "a [2J  b  c d\té"; got != want {
		t.Errorf("Line gave %q, want %q", got, want)
	}
	if got, want := Cell(text), "a [2J  b  c d é"; got != want {
		t.Errorf("Cell gave %q, want %q", got, want)
	}
}
