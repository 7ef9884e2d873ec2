package credential

// modelTypes are the credentials of chat models. n8n has no url for Groq and
// Mistral, and hides it for others; Belay takes one for gateways and stand-ins.
func modelTypes() []Type {
	key, url := requiredSecret("apiKey"), plainField("url")
	header, headerName, headerValue := switchField("header"), plainField("headerName"), secretField("headerValue")
	return []Type{
		{"openAiApi", "OpenAI", sentFields(key, plainField("organizationId"), url, header, headerName, headerValue)},
		{"azureOpenAiApi", "Azure OpenAI", sentFields(
			plainField("endpointType", "classic", "foundry"), key,
			plainField("resourceName"), plainField("apiVersion"), plainField("foundryEndpoint"), plainField("endpoint"),
		)},
		{"openRouterApi", "OpenRouter", sentFields(key, url)},
		{"groqApi", "Groq", sentFields(key, url)},
		{"deepSeekApi", "DeepSeek", sentFields(key, url)},
		{"mistralCloudApi", "Mistral Cloud API", sentFields(key, url)},
		{"xAiApi", "xAI", sentFields(key, url)},
		{"ollamaApi", "Ollama", sentFields(plainField("baseUrl"), secretField("apiKey"))},
		{"anthropicApi", "Anthropic", sentFields(key, url, header, headerName, headerValue)},
		{"googlePalmApi", "Google Gemini (PaLM) API", sentFields(plainField("host"), key)},
	}
}
