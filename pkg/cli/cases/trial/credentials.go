package trial

import (
	"errors"
	"fmt"

	"github.com/belay-engine/belay/pkg/cli/cases/casefile"
	"github.com/belay-engine/belay/pkg/model/credential"
	"github.com/belay-engine/belay/pkg/model/item"
	"github.com/belay-engine/belay/pkg/model/workflow"
	"github.com/belay-engine/belay/pkg/model/yamlfile"
	"github.com/belay-engine/belay/pkg/store/catalog"
)

// madeUpFields are those that a type needs besides its secrets.
var madeUpFields = map[string]string{
	"httpBasicAuth":     `{"user": "test"}`,
	"httpDigestAuth":    `{"user": "test"}`,
	"httpHeaderAuth":    `{"name": "X-Api-Key"}`,
	"httpQueryAuth":     `{"name": "key"}`,
	"httpCustomAuth":    `{"json": "{}"}`,
	"oAuth2Api":         `{"oauthTokenData": {"access_token": "made-up-token"}}`,
	"mcpOAuth2Api":      `{"oauthTokenData": {"access_token": "made-up-token"}}`,
	"slackOAuth2Api":    `{"oauthTokenData": {"access_token": "made-up-token"}}`,
	"discordWebhookApi": `{"webhookUri": "https://discord.com/api/webhooks/1/made-up-secret"}`,
	"smtp":              `{"host": "smtp.test"}`,
	"postgres":          `{"host": "postgres.test"}`,
	"aws":               `{"region": "us-east-1", "accessKeyId": "MADEUPKEYID"}`,
	"azureOpenAiApi":    `{"resourceName": "test"}`,
}

// credentialOf makes a credential up, around the fields that the case gives.
func (t *Trial) credentialOf(ref workflow.CredentialRef, credentialType string) (*item.Object, error) {
	known, isKnown := credential.TypeNamed(credentialType)
	if !isKnown {
		return nil, fmt.Errorf("the credential type %s is %w in Belay", credentialType, catalog.ErrNotFound)
	}
	usual, _ := item.Parse(madeUpFields[credentialType]) // nil for a type that needs none
	data := item.AsObject(usual).Clone()
	for _, field := range known.Fields {
		if field.Secret && !data.Has(field.Name) {
			data.SetText(field.Name, casefile.MadeUpSecret)
		}
	}
	for _, given := range t.Credentials {
		for name, value := range given.Fields.All() {
			if field, _ := known.Field(name); isFor(given, ref) {
				data.Set(name, field.Fit(value))
			}
		}
	}
	return data, credential.Check(credentialType, data)
}

func isFor(given casefile.Credential, ref workflow.CredentialRef) bool {
	return given.Text == ref.Name || given.Text == ref.ID
}

func (t *Trial) checkCredentials() error {
	for _, given := range t.Credentials {
		problem := errors.New("no node in the folder uses it")
		for _, e := range t.folder.exports {
			for _, n := range e.Nodes {
				for credentialType, ref := range n.Credentials {
					if isFor(given, ref) && problem != nil {
						_, problem = t.credentialOf(ref, credentialType)
					}
				}
			}
		}
		if problem != nil {
			return yamlfile.Mistaken(given.Line, "the credential %q: %v", given.Text, problem)
		}
	}
	return nil
}
