package credential

// modelTypes are the credentials of chat models.
func modelTypes() []Type {
	key, url := requiredSecret("apiKey"), plainField("url")
	header, headerName, headerValue := switchField("header"), plainField("headerName"), secretField("headerValue")
	return []Type{
		{"openAiApi", "OpenAI", sentFields(key, plainField("organizationId"), url, header, headerName, headerValue)},
	}
}
