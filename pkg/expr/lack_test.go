package expr

import (
	"strings"
	"testing"
)

func TestWhatAScriptLacksIsSeenBeforeItRuns(t *testing.T) {
	for source, want := range map[string]string{
		`const c = require('node:crypto'); return [1].map(() => c.subtle.digest())`: "crypto.subtle",
		`const {createHash, createECDH} = require('crypto')`:                        "crypto.createECDH",
		`const {webcrypto: w} = require('crypto')`:                                  "crypto.webcrypto",
		`require('crypto').createCipheriv('aes-256-cfb', 'k', 'iv')`:                `crypto.createCipheriv with "aes-256-cfb"`,
		`require('crypto').createHash('ripemd160').digest()`:                        `crypto.createHash with "ripemd160"`,
		`require('crypto').generateKeyPairSync('x25519')`:                           `crypto.generateKeyPairSync with "x25519"`,
		`new Intl.Segmenter()`:                                                      "Intl.Segmenter",
		`new Intl.NumberFormat('en-FJ')`:                                            `the locale "en-FJ"`,
		`(1).toLocaleString('haw', {})`:                                             `the locale "haw"`,
		`'a'.localeCompare('b', 'haw')`:                                             `the locale "haw"`,
		`$now.setLocale('haw').toFormat('MMMM')`:                                    `the locale "haw"`,
		`DateTime.fromISO('2020-01-01', {locale: 'haw'}).toFormat('MMMM')`:          `the locale "haw"`,
		`DateTime.expandFormat('D')`:                                                "DateTime.expandFormat",

		"// crypto.subtle\nreturn 'Intl.Segmenter'":                                        "",
		`const crypto = {subtle: 1}; return [crypto.subtle, {locale: 'haw'}]`:              "",
		`require('crypto').createHash('SHA256'); (1).toLocaleString('de-CH')`:              "",
		`(1).toLocaleString(['haw', 'en']); (1).toLocaleString($json.locale); return 'ok'`: "",
	} {
		script := CompileScript(source, AllItems)
		if got := script.Lack(); got != want {
			t.Errorf("%s lacks %q, want %q", source, got, want)
		}
		if _, err := script.Run(scopeOver(t, `{}`), nil); (err != nil && strings.Contains(err.Error(), "not supported")) != (want != "") {
			t.Errorf("%s ran with %v", source, err)
		}
	}
}
