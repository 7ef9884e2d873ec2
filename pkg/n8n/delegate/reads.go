package delegate

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/node"
)

// The pieces of a reference to the execution.
const (
	literal   = `(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|` + "`[^`$]*`)"
	arguments = `\((?:` + literal + `|[\d\s,+-]|\$itemIndex|\$runIndex|undefined|null)*\)`
	dot       = `\s*\??\.\s*`
	member    = `(?:` + dot + `[\pL_$][\pL\d_$]*|\s*\[\s*(?:` + literal + `|\d+)\s*\])`
	listing   = dot + `(?:first|last|all|itemMatching|pairedItem)\s*` + arguments
)

var (
	// reference matches as much of a reference as Belay must evaluate.
	reference = regexp.MustCompile(`^(?:` + strings.Join([]string{
		`\$\(\s*` + literal + `\s*\)(?:` + dot + `(?:item|isExecuted|params|context)\b|` + listing + `)`,
		`(?:\$item` + arguments + dot + `)?\$node` + member + member,
		`\$item` + arguments + dot + `\$json\b`,
		`\$items` + arguments,
		`\$input` + listing,
		`\$(?:execution|workflow|prevNode|vars)\b` + member + `?`,
		`\$(?:runIndex|thisRunIndex|itemIndex|thisItemIndex|position|mode|executionId|resumeWebhookUrl|idempotencyKey)\b`,
	}, "|") + `)`)
	// unfollowable matches the start of what reads the execution in some other way.
	unfollowable = regexp.MustCompile(`^\$(?:\s*\(|(?:node|item|items|getPairedItem|getWorkflowStaticData)\b|input` + dot + `(?:first|last|all)\b)`)
	currentItem  = regexp.MustCompile(`^\$(?:json|binary|input` + dot + `item)\b`)
	namesNode    = regexp.MustCompile(`^\$(?:\(|node\[)\s*(` + literal + `)`)
	asksModel    = regexp.MustCompile(`^(\$from(?:AI|Ai|ai))\s*\(\s*(` + literal + `)`)
	nextMember   = regexp.MustCompile(`^(?:` + member + `|\[\$itemIndex\])`)
	isCalled     = regexp.MustCompile(`^\s*(?:\?\.)?\s*\(`)
	wholeFile    = regexp.MustCompile(`\.binary` + member + `?\s*$`)
	variesByItem = regexp.MustCompile(`^\$node|\.\s*item\b|\$(?:itemIndex|thisItemIndex|position|idempotencyKey)\b|pairedItem\s*\(\s*\)`)
)

// read is a part of an expression that Belay evaluates, for n8n to look up.
type read struct {
	source   string
	template *expr.Template
	perItem  bool
	// ofFirst is set in a sub-node that sees the first item, whichever its node is at.
	ofFirst bool
}

// reads rewrites the parameters of one helper's nodes, and collects what they read.
type reads struct {
	list []read
	// copied reports whether the helper holds a node, which n8n can then read by itself.
	copied func(name string) bool
	// ofFirst applies to the parameters that are being rewritten, and inputOfFirst extends it to $json and its like.
	ofFirst, inputOfFirst bool
	// givesArguments is set for a tool form that runs as the plain node, in which n8n has no $fromAI.
	givesArguments bool
	// refusal is the first reference that cannot be followed.
	refusal error
}

func (r *reads) rewrite(key string, value item.Value) item.Value {
	switch value := value.(type) {
	case item.String:
		if template, isExpression := strings.CutPrefix(string(value), "="); isExpression {
			return item.String("=" + expr.RewriteCode(template, r.rewriteCode))
		}
		if key == "jsCode" || key == "functionCode" || key == "code" {
			return item.String(r.rewriteCode(string(value)))
		}
	case item.Array:
		rewritten := make(item.Array, len(value))
		for i, element := range value {
			rewritten[i] = r.rewrite("", element)
		}
		return rewritten
	case *item.Object:
		rewritten := item.NewObject(value.Len())
		for key, field := range value.All() {
			rewritten.Set(key, r.rewrite(key, field))
		}
		return rewritten
	}
	return value
}

func (r *reads) rewriteCode(code string) string {
	var out strings.Builder
	done := 0
	for at := range variables(code) {
		rest := code[at:]
		if name := namesNode.FindStringSubmatch(rest); at < done || name != nil && r.copied(name[1][1:len(name[1])-1]) {
			continue
		}
		if call := asksModel.FindStringSubmatch(rest); call != nil && r.givesArguments {
			// Only the function is replaced, since its default may be any expression.
			given := r.lookup(call[1] + "(" + call[2] + ")")
			out.WriteString(code[done:at] + "Array.of((name, description, type, otherwise) => " + given + " ?? otherwise)[0]")
			done = at + len(call[1])
			continue
		}
		source := reference.FindString(rest)
		if source == "" && r.inputOfFirst {
			source = currentItem.FindString(rest)
		}
		if source == "" && !unfollowable.MatchString(rest) {
			continue
		}
		refused := source == "" || strings.HasSuffix(source, "customData")
		source = narrowed(source, rest[len(source):])
		// A read has a file's description and not its content, which a node would miss if it got the whole.
		if refused || wholeFile.MatchString(source) && strings.TrimSpace(rest) == source {
			excerpt, _, _ := strings.Cut(rest, "\n")
			r.refusal = cmp.Or(r.refusal, node.Unsupported("delegating a node that reads the execution as in %.60q", strings.TrimSpace(excerpt)))
			continue
		}
		out.WriteString(code[done:at] + r.lookup(source))
		done = at + len(source)
	}
	return out.String() + code[done:]
}

// narrowed extends a reference over the fields that follow it, so that n8n is sent no more
// than it reads. It stops at ?., whose short cut may reach past the last field.
func narrowed(source, rest string) string {
	for {
		field := nextMember.FindString(rest)
		if rest = rest[len(field):]; field == "" || strings.HasPrefix(strings.TrimSpace(field), "?.") || isCalled.MatchString(rest) {
			return source
		}
		source += field
	}
}

// unreadable stands for a node that does not exist. A read that failed here asks
// for it, and so fails in n8n only if the expression gets that far.
const unreadable = "Belay could not evaluate this"

// lookup returns the code that finds a read's value in the call. It starts with
// a name, because a parenthesis could continue the statement before it.
func (r *reads) lookup(source string) string {
	index := slices.IndexFunc(r.list, func(known read) bool { return known.source == source && known.ofFirst == r.ofFirst })
	if index < 0 {
		index = len(r.list)
		r.list = append(r.list, read{source, expr.Compile("{{ ({value: " + source + "}) }}"), variesByItem.MatchString(source), r.ofFirst})
	}
	values := fmt.Sprintf("$('%s').first().json.body.reads[%d]", callNode, index)
	value := values + "[0]"
	if r.list[index].perItem {
		value = fmt.Sprintf("(%s[$itemIndex] ?? %s)", values, value)
	}
	return fmt.Sprintf("Array.of(%s || $('%s').item)[0][0].value", value, unreadable)
}

// variables yields the offset of each name that starts with a dollar sign, outside strings, comments and member names.
func variables(code string) iter.Seq[int] {
	return func(yield func(int) bool) {
		input := parse.NewInputString(code)
		lexer, previous := js.NewLexer(input), js.SemicolonToken
		for {
			token, text := lexer.Next()
			if (token == js.DivToken || token == js.DivEqToken) && !endsOperand(previous) {
				token, text = lexer.RegExp()
			}
			switch token {
			case js.ErrorToken:
				return // the end, or a mistake that n8n will report
			case js.WhitespaceToken, js.LineTerminatorToken, js.CommentToken, js.CommentLineTerminatorToken:
				continue
			case js.IdentifierToken:
				if text[0] == '$' && previous != js.DotToken && previous != js.OptChainToken && !yield(input.Offset()-len(text)) {
					return
				}
			}
			previous = token
		}
	}
}

// endsOperand tells a slash that divides from one that starts a regular expression.
func endsOperand(token js.TokenType) bool {
	switch token {
	case js.CloseParenToken, js.CloseBracketToken, js.StringToken, js.TemplateToken, js.TemplateEndToken, js.RegExpToken:
		return true
	}
	return js.IsIdentifier(token) || js.IsNumeric(token)
}

// evaluate returns each read's values for a call of count items, and the first
// failure among them. Each is [{value}]; or [] after an ordinary JavaScript
// error, so that its lookup has one too; or false after a failure.
func evaluate(c *node.Context, list []read, count int) (all item.Array, failure error) {
	for _, r := range list {
		values, scope := make(item.Array, 1), c.Scope
		if r.perItem {
			values = make(item.Array, max(count, 1))
		}
		for i := range values {
			if scope.Index = c.Index + i; r.ofFirst {
				scope.Index = i
			}
			switch value, err := r.template.Eval(&scope); {
			case err != nil:
				values[i], failure = item.Bool(false), cmp.Or(failure, err)
			case value == nil:
				values[i] = item.Array{}
			default:
				values[i] = item.Array{value}
			}
		}
		all = append(all, values)
	}
	return all, failure
}
