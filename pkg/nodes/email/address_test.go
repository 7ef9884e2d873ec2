package email

import (
	"strings"
	"testing"
)

// n8n 2.39.4 finds the same mailboxes, but for the cases that say otherwise.
func TestAddressesAreReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"Acme, Inc. <a@b.co>":                "Acme, Inc.=a@b.co",
		"Acme [Prod] <a@b.co>":               "Acme [Prod]=a@b.co",
		"a@b.co; c@d.co;,":                   "=a@b.co | =c@d.co",
		"x@y.co, Doe, Jane <a@b.co>, c@d.co": "=x@y.co | Doe, Jane=a@b.co | =c@d.co",
		`"Doe; J, \"x\" <z@z.co>" <a@b.co>`:  `Doe; J, "x" <z@z.co>=a@b.co`,
		"a@b.co (Ann, B)":                    "Ann, B=a@b.co",
		"Ann (Ops) <a@b.co>":                 "Ann (Ops)=a@b.co",
		"Team: a@b.co, c@d.co;":              "Team=a@b.co | =c@d.co",
		"Alert: Prod <a@b.co>":               "Alert: Prod=a@b.co",
		"Ann a@b.co":                         "Ann=a@b.co",
		"ops@acme <a@b.co>":                  "ops@acme=a@b.co",
		"< a@b.co >":                         "=a@b.co",
		"Ann <a@b.co":                        "Ann=a@b.co",
		"Ann\n<a@b.co>":                      "Ann=a@b.co",
		`O'Neil "Bo" <o'n+x@b.co>`:           "O'Neil Bo=o'n+x@b.co",
		"a..b.@b.co":                         "=a..b.@b.co",
		"Zoë <zoë@bücher.de>":                "Zoë=zoë@xn--bcher-kva.de",
		`"a b"@b.co`:                         "=a b@b.co",
		"=?UTF-8?B?Wm/Dqw==?= <a@b.co>":      "Zoë=a@b.co",
		// n8n sends to the first alone.
		"a@b.co\nc@d.co":             "=a@b.co | =c@d.co",
		"A <a@b.co>\r\nC <c@d.co>\n": "A=a@b.co | C=c@d.co",
		"a@b.co c@d.co":              "=a@b.co | =c@d.co",
		"A <a@b.co> C <c@d.co>":      "A=a@b.co | C=c@d.co",
		// Not compared with n8n.
		"A <a@b.co> c@d.co": "A=a@b.co | =c@d.co",
		// n8n drops the unusable without a word.
		"bob, a@b.co, eve":            "=a@b.co | !bob | !eve",
		"<a b@b.co>, a@b@c, <e@d.co>": "=e@d.co | !<a b@b.co> | !a@b@c",
	} {
		list := parseAddresses(text)
		var got []string
		for _, address := range list.addresses {
			got = append(got, address.Name+"="+address.Address)
		}
		for _, unusable := range list.unusable {
			got = append(got, "!"+unusable)
		}
		if strings.Join(got, " | ") != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func FuzzAnAddressStaysOnItsLine(f *testing.F) {
	f.Add("=?UTF-8?Q?a=0D=0ABcc:_x?= <a@b.co>, \"a\\\rb\"@b.co")
	f.Fuzz(func(t *testing.T, text string) {
		for _, address := range parseAddresses(text).addresses {
			if strings.ContainsAny(address.String(), "\r\n") {
				t.Fatalf("got %q", address)
			}
		}
	})
}
