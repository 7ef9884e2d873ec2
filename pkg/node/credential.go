package node

import (
	"errors"
	"fmt"

	"github.com/belay-engine/belay/pkg/expr"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

// No error here quotes an expression or what it threw, since either may hold the secret.

// ErrCannotEvaluate marks a credential with an expression that only n8n can evaluate.
var ErrCannotEvaluate = errors.New("Belay cannot evaluate the expression") //nolint:staticcheck // a name

// Credential returns the fields of the node's credential of a type, with their expressions evaluated for the current item.
func (c *Context) Credential(credentialType string) (*item.Object, error) {
	stored, err := c.Host.Credential(credentialType)
	if err != nil {
		return nil, err
	}
	return c.EvalCredential(credentialType, stored)
}

// EvalCredential evaluates stored fields, and conceals the secrets among the results. If none is an expression, it returns stored itself.
func (c *Context) EvalCredential(credentialType string, stored *item.Object) (*item.Object, error) {
	templates := c.Config.credentialTemplates(credentialType, stored)
	if templates == nil {
		return stored, nil
	}
	for _, field := range templates {
		if err := field.check(); err != nil {
			return nil, fmt.Errorf("the %s credential needs n8n: %w", credentialType, err)
		}
	}
	known, _ := credential.TypeNamed(credentialType)
	data := stored.Clone()
	for _, template := range templates {
		field, _ := known.Field(template.field)
		eval := template.Eval
		if field.Kind == "json" {
			eval = template.EvalJSON
		}
		value, err := eval(&c.Scope)
		if err != nil {
			return nil, withoutDetails(err, credentialType, template.field)
		}
		if data.Set(field.Name, field.Fit(value)); item.IsMissing(value) {
			data.Delete(field.Name)
		}
	}
	c.Host.Conceal(credential.Secrets(credentialType, data)...)
	return data, credential.CheckEvaluated(credentialType, data)
}

func withoutDetails(err error, credentialType, field string) error {
	cause, coded := errors.AsType[*fault.Error](err)
	if !coded { // the try was interrupted
		return err
	}
	failure := fault.New(cause.Code, "the expression in the field %q of the %s credential failed", field, credentialType)
	failure.Permanent, failure.Fatal = cause.Permanent, cause.Fatal
	return failure
}

// CheckExpressions fails with ErrCannotEvaluate, and names the field, if a credential has such an expression.
func CheckExpressions(data *item.Object) error {
	for name, value := range data.All() {
		if credential.IsExpression(name, value) {
			if err := compileField(name, item.Text(value)).check(); err != nil {
				return err
			}
		}
	}
	return nil
}

// fieldTemplate is the compiled expression of a credential's field.
type fieldTemplate struct {
	*expr.Template
	field, source string
}

func compileField(name, source string) *fieldTemplate {
	return &fieldTemplate{expr.Compile(source[len("="):]), name, source}
}

func (t *fieldTemplate) check() error {
	if variable := t.ForeignVariable(); variable != "" {
		return fmt.Errorf("%w in the field %q, which reads %s", ErrCannotEvaluate, t.field, variable)
	}
	if t.SyntaxError() != nil {
		return fmt.Errorf("%w in the field %q, whose syntax is not valid", ErrCannotEvaluate, t.field)
	}
	return nil
}

// credentialTemplates compiles a field again only when it has changed.
func (c *Config) credentialTemplates(credentialType string, stored *item.Object) (templates []*fieldTemplate) {
	for name, value := range stored.All() {
		if !credential.IsExpression(name, value) {
			continue
		}
		key, source := [2]string{credentialType, name}, item.Text(value)
		cached, _ := c.credentialFields.Load(key)
		template, _ := cached.(*fieldTemplate)
		if template == nil || template.source != source {
			template = compileField(name, source)
			c.credentialFields.Store(key, template)
		}
		templates = append(templates, template)
	}
	return templates
}
