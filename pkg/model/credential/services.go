package credential

import (
	"cmp"

	"github.com/belay-engine/belay/pkg/model/item"
)

func numberField(name string) Field { return Field{Name: name, Kind: "number"} }
func switchField(name string) Field { return Field{Name: name, Kind: "boolean"} }
func noticeField(name string) Field { return Field{Name: name, Kind: "notice"} }

func requiredSecret(name string) Field {
	return Field{Name: name, Kind: "string", Secret: true, Required: true}
}

// serviceTypes are the credentials of particular services. n8n has baseUrl for
// Telegram only; Belay adds it to the others, for regional hosts and stand-ins.
func serviceTypes() []Type {
	baseURL := plainField("baseUrl")
	return []Type{
		{"slackApi", "Slack API", sentFields(requiredSecret("accessToken"), secretField("signatureSecret"), noticeField("notice"), baseURL)},
		{"slackOAuth2Api", "Slack OAuth2 API", sentFields(
			plainField("serverUrl"), plainField("clientId"), secretField("clientSecret"),
			switchField("sendAdditionalBodyProperties"), Field{Name: "additionalBodyProperties", Kind: "json"},
			Field{Name: "oauthTokenData", Kind: "json"}, secretField("signatureSecret"),
			switchField("customScopes"), noticeField("customScopesNotice"), plainField("userScope"), noticeField("notice"), baseURL,
		)},
		{"pagerDutyApi", "PagerDuty API", []Field{secretField("apiToken"), baseURL}},
		{"telegramApi", "Telegram API", []Field{secretField("accessToken"), baseURL}},
		{"discordWebhookApi", "Discord Webhook", []Field{requiredSecret("webhookUri")}},
		{"discordBotApi", "Discord Bot API", sentFields(requiredSecret("botToken"), plainField("applicationId"), plainField("publicKey"), baseURL)},
		{"smtp", "SMTP", []Field{
			plainField("user"), secretField("password"), plainField("host"), numberField("port"),
			switchField("secure"), switchField("disableStartTls"), plainField("hostName"),
		}},
		{"postgres", "Postgres", []Field{
			plainField("host"), numberField("port"), plainField("database"), plainField("user"), secretField("password"),
			numberField("maxConnections"), switchField("allowUnauthorizedCerts"), plainField("ssl", "allow", "disable", "require"),
			switchField("sshTunnel"), plainField("sshAuthenticateWith", "password", "privateKey"), plainField("sshHost"), numberField("sshPort"),
			plainField("sshUser"), secretField("sshPassword"), secretField("privateKey"), secretField("passphrase"),
		}},
		{"sendGridApi", "SendGrid API", sentFields(secretField("apiKey"))},
		{"aws", "AWS (IAM)", sentFields(
			plainField("region"), plainField("accessKeyId"), secretField("secretAccessKey"),
			switchField("temporaryCredentials"), secretField("sessionToken"), switchField("customEndpoints"),
			plainField("rekognitionEndpoint"), plainField("lambdaEndpoint"), plainField("snsEndpoint"), plainField("sesEndpoint"), plainField("sqsEndpoint"),
			plainField("s3Endpoint"), plainField("ssmEndpoint"), plainField("bedrockEndpoint"), plainField("bedrockRuntimeEndpoint"),
		)},
	}
}

// SlackToken returns the token of either Slack credential: the user's, if OAuth2 gave one, or else the bot's.
func SlackToken(data *item.Object) string {
	granted, _ := ObjectField(data, "oauthTokenData")
	return cmp.Or(data.Text("accessToken"), item.Text(item.At(granted, "authed_user", "access_token")), granted.Text("access_token"))
}
