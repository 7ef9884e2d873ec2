package expr

import (
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"strings"
	"unicode"

	"github.com/gosimple/unidecode"

	"github.com/belay-engine/belay/pkg/expr/commonmark"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

// helperNames are the helper methods of all kinds of value.
const helperNames = `
	isEmpty isNotEmpty toInt toFloat toNumber toBoolean toDateTime toJsonString format urlEncode compact
	length isEmail isUrl isDomain isNumeric extractEmail extractUrl extractDomain extractUrlPath toWholeNumber toDecimalNumber
	toDate parseJson toTitleCase toSentenceCase toSnakeCase removeTags removeMarkdown replaceSpecialChars quote
	urlDecode base64Encode base64Decode hash
	first last randomItem sum average min max unique removeDuplicates union intersection difference append reverse
	merge mergeIntoObject chunk pluck renameKeys smartJoin
	round floor ceil abs isEven isOdd isInteger
	hasField keys values removeField removeFieldsContaining keepFieldsContaining
	plus minus beginningOf endOfMonth diffTo diffToNow extract isBetween isInLast isDst isWeekend`

// methodLibraries are n8n's helper methods: one library that finds a helper, and one for each kind of value.
func methodLibraries() []*library {
	return []*library{
		{name: "methods", helpers: strings.Fields(helperNames)},
		{name: "methods_array"},
		{name: "methods_boolean"},
		{name: "methods_date"},
		{name: "methods_number"},
		{name: "methods_object"},
		{name: "methods_string", host: map[string]hostFunc{
			"hash": hashText, "base64Decode": decodeBase64Text, "transliterate": transliterate, "removeMarkdown": removeMarkdown,
		}},
	}
}

func hashText(_ *Scope, args arguments) (item.Value, error) {
	text, algorithm := []byte(args.text(0)), args.text(1)
	if algorithm == "base64" {
		return item.String(base64.StdEncoding.EncodeToString(text)), nil
	}
	create := map[string]func() hash.Hash{
		"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
		"sha3": func() hash.Hash { return sha3.New512() },
	}[algorithm]
	if create == nil {
		return nil, fault.New(fault.Expression, "hash() takes md5, sha1, sha224, sha256, sha384, sha512, sha3 or base64, not %.40q", algorithm)
	}
	digest := create()
	digest.Write(text)
	return item.String(hex.EncodeToString(digest.Sum(nil))), nil
}

func decodeBase64Text(_ *Scope, args arguments) (item.Value, error) {
	decoded, err := base64.RawStdEncoding.DecodeString(args.text(0))
	return item.String(strings.ToValidUTF8(string(decoded), "\ufffd")), err
}

// removeMarkdown keeps to the time limit by itself, since the engine cannot interrupt Go.
func removeMarkdown(s *Scope, args arguments) (item.Value, error) {
	ctx := s.Ctx
	if limit := s.Limits.ExpressionTime; limit > 0 {
		timed, release := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it passed the time limit of %v", limit))
		defer release()
		ctx = timed
	}
	plain, err := commonmark.Plain(ctx, args.text(0))
	if err != nil {
		return nil, fault.New(fault.Limit, "removeMarkdown() cannot read the text: %v", err)
	}
	return item.String(plain), nil
}

// transliterate spells text in ASCII, with "?" for what has no spelling.
func transliterate(_ *Scope, args arguments) (item.Value, error) {
	var out strings.Builder
	afterSyllable := false
	for _, r := range args.text(0) {
		spelling, isSyllable := unidecode.Unidecode(string(r)), unicode.Is(unicode.Han, r)
		if isSyllable {
			spelling = strings.TrimSpace(spelling)
		}
		switch {
		case spelling == "" && unicode.IsSymbol(r), spelling == "[?]":
			spelling = "?"
		case afterSyllable && isSyllable:
			out.WriteByte(' ')
		}
		out.WriteString(spelling)
		afterSyllable = isSyllable
	}
	return item.String(out.String()), nil
}
