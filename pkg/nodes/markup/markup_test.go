package markup

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestValuesStayText(t *testing.T) {
	for _, c := range []struct {
		dialect               Dialect
		template, value, want string
	}{
		{Slack, "*Failed:* %", "<!channel> a&b @here", "*Failed:* &lt;!channel&gt; a&amp;b @·here"},
		{Slack, "```%```", "```", "```·`·`·````"},
		{HTML, "<b>%</b>", `<a href="x">`, "<b>&lt;a href=&#34;x&#34;&gt;</b>"},
		{TelegramV2, "*%*", "a.b_(c)", `*a\.b\_\(c\)*`},
		{Telegram, "*Failed:* %", "a_b [c] *", `*Failed:* a\_b \[c] \*`},
		{Telegram, "_%_", "snake_case *", `_snake_\__case *_`},
		{Telegram, `\_ %`, "_", `\_ \_`},
		{Telegram, "[run](%)", "http://h/a_b)", "[run](http://h/a_b%29)"},
		{Discord, "**%**", "> a_b-c <@1> @everyone http://h/a_b", `**\> a\_b-c \<·@1> @·everyone http://h/a_b**`},
		{Discord, "`%`", "a_b`", "`a_bˋ`"},
		{Discord, "```\n%```", "a_b```", "```\na_b·`··`··`·```"},
	} {
		got := Format{Dialect: c.dialect}.Join(strings.SplitN(c.template, "%", 2), []string{c.value})
		if got = strings.ReplaceAll(got, invisible, "·"); got != c.want {
			t.Errorf("%q with %q gave %q, want %q", c.template, c.value, got, c.want)
		}
	}
}

func TestOnlyTheLongestValuesAreShortened(t *testing.T) {
	got := Format{Dialect: HTML, Limit: 24}.Join([]string{"", ": <i>", "</i>"}, []string{"Job", strings.Repeat("&", 99)})
	if want := "Job: <i>&amp;&amp;…</i>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTelegramEntitiesCloseAndFitWhateverTheValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOf(rapid.RuneFrom([]rune("_*`[]()a😀"))).Draw(t, "value")
		template := rapid.SampledFrom([]string{"%*a*", "*%*", "_%_", "`%`", "```%```", "[%](u)", "[a](%)"}).Draw(t, "template")
		got := Format{Dialect: Telegram, Limit: 30}.Join(strings.Split(template, "%"), []string{value})
		if awaitedCloser(got) != "" || units(got) > 30 {
			t.Fatalf("got %q", got)
		}
	})
}
