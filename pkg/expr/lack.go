package expr

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/js"

	"github.com/belay-engine/belay/pkg/expr/locale"
	"github.com/belay-engine/belay/pkg/expr/seal"
	"github.com/belay-engine/belay/pkg/model/item"
)

// lacking has, by their owner, the names that n8n's JavaScript has and Belay's does not.
var lacking = map[string][]string{
	"crypto": {
		"subtle", "webcrypto", "X509Certificate", "generateKeyPair", "privateEncrypt", "publicDecrypt",
		"createECDH", "ECDH", "createDiffieHellman", "createDiffieHellmanGroup", "getDiffieHellman", "diffieHellman",
	},
	"Intl":     {"DurationFormat", "Locale", "Segmenter", "supportedValuesOf"},
	"DateTime": {"fromFormatExplain", "expandFormat", "parseFormatForOpts", "buildFormatParser", "fromFormatParser"},
}

// hostLacking lets a library refuse those names when they are reached in a way that the source does not show.
func hostLacking(owner string) hostFunc {
	return func(*Scope, arguments) (item.Value, error) { return textArray(lacking[owner]), nil }
}

// mayLack spares most sources a second parsing.
var mayLack = regexp.MustCompile(`crypto|Intl|DateTime|[lL]ocale`)

// Lack names the first thing that the script plainly uses and Belay lacks, such as Web Crypto or a rare locale, or is "".
func (s *Script) Lack() string { return lackIn("async function () {" + s.source + "\n}") }

// Lack is Script.Lack for a template's expressions.
func (t *Template) Lack() (lack string) {
	for _, part := range t.parts {
		if part.expression != nil && lack == "" {
			lack = lackIn(part.expression.source)
		}
	}
	return lack
}

func lackIn(source string) string {
	if !mayLack.MatchString(source) {
		return ""
	}
	tree, err := parseExpression(source)
	if err != nil { // it is reported when it runs
		return ""
	}
	search := &lackSearch{modules: map[*js.Var]bool{}}
	js.Walk(search, tree)
	return search.lack
}

// lackSearch reads only names and arguments that are written out. The rest fails when it runs.
type lackSearch struct {
	// modules are the variables that were given require('crypto').
	modules map[*js.Var]bool
	lack    string
}

func (*lackSearch) Exit(js.INode) {}

func (s *lackSearch) Enter(n js.INode) js.IVisitor {
	if s.lack != "" {
		return nil
	}
	switch n := n.(type) {
	case *js.BindingElement:
		s.lack = s.inDeclaration(n)
	case *js.DotExpr:
		s.lack = lackingName(s.owner(n.X), fieldName(n))
	case *js.NewExpr:
		if dot, ok := n.X.(*js.DotExpr); ok && n.Args != nil {
			s.lack = inCall(s.owner(dot.X), fieldName(dot), n.Args.List)
		}
	case *js.CallExpr:
		receiver, method := methodOf(n)
		s.lack = inCall(s.owner(receiver), method, n.Args.List)
	}
	return s
}

// owner returns the name of the module or the global that an expression is, or "".
func (s *lackSearch) owner(n js.IExpr) string {
	if args, isCall := callOf(n, "require"); isCall && len(args) == 1 {
		module, _ := stringLiteral(args[0])
		return strings.TrimPrefix(module, "node:")
	}
	if v, ok := n.(*js.Var); ok && s.modules[declared(v)] {
		return "crypto"
	}
	return globalName(n)
}

func (s *lackSearch) inDeclaration(n *js.BindingElement) (lack string) {
	owner := s.owner(n.Default)
	switch target := n.Binding.(type) {
	case *js.Var:
		s.modules[declared(target)] = owner == "crypto"
	case *js.BindingObject:
		for _, taken := range target.List {
			if taken.Key != nil {
				lack = cmp.Or(lack, lackingName(owner, string(taken.Key.Literal.Data)))
			}
		}
	}
	return lack
}

func lackingName(owner, name string) string {
	if slices.Contains(lacking[owner], name) {
		return owner + "." + name
	}
	return ""
}

func inCall(owner, method string, args []js.Arg) string {
	written := func(i int) (text string) {
		if i < len(args) {
			text, _ = stringLiteral(args[i].Value)
		}
		return text
	}
	switch {
	case owner == "crypto":
		return lackingAlgorithm(method, written(0))
	case owner == "Intl" && method != "getCanonicalLocales",
		slices.Contains([]string{"toLocaleString", "toLocaleDateString", "toLocaleTimeString", "setLocale"}, method) && written(0) != "":
		return lackingLocale(written(0))
	case method == "localeCompare":
		return lackingLocale(written(1))
	case len(args) > 0 && (owner == "DateTime" || slices.Contains([]string{"toFormat", "toLocaleString", "reconfigure"}, method)):
		return lackingLocale(localeOption(args[len(args)-1].Value))
	}
	return ""
}

// localeOption returns the x of {locale: 'x'}, or "".
func localeOption(options js.IExpr) (name string) {
	if object, ok := options.(*js.ObjectExpr); ok {
		for _, property := range object.List {
			if key, _ := propertyKey(property); key == "locale" {
				name, _ = stringLiteral(property.Value)
			}
		}
	}
	return name
}

func lackingLocale(name string) string {
	if _, err := locale.Find(name); errors.Is(err, locale.ErrUnsupported) {
		return fmt.Sprintf("the locale %.40q", name)
	}
	return ""
}

// These match the names that Node.js knows. Any other fails in n8n too, and a script may catch that.
var (
	nodeDigest = regexp.MustCompile(`(?i)ripemd|rmd160|blake2|shake|sm3|md5-sha1|ssl3-`)
	nodeCipher = regexp.MustCompile(`(?i)^(aes|aria|camellia|chacha20|des-ede|des3|id-|sm4)`)
	nodeKey    = regexp.MustCompile(`^(rsa-pss|dsa|dh|ed448|x25519|x448)$`)
)

func lackingAlgorithm(function, name string) string {
	var lacks bool
	switch function {
	case "createHash", "createHmac", "hash":
		lacks = nodeDigest.MatchString(name)
	case "createCipheriv", "createDecipheriv":
		lacks = nodeCipher.MatchString(name) && !slices.Contains(seal.AllCiphers(), strings.ToLower(name))
	case "generateKeyPairSync":
		lacks = nodeKey.MatchString(name)
	}
	if !lacks {
		return ""
	}
	return fmt.Sprintf("crypto.%s with %.40q", function, name)
}
