package item

// What the parts of a parsed value cost in memory.
const (
	objectBytes  = 48
	arrayBytes   = 48
	elementBytes = 32
	keyBytes     = 16
)

// ParsedSize estimates the memory of a JSON text's value, which keeps the text itself.
func ParsedSize(text string) int {
	size, inString := len(text), false
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			at++
		case inString:
		case c == ',':
			size += elementBytes
		case c == ':':
			size += keyBytes
		case c == '{':
			size += objectBytes
		case c == '[':
			size += arrayBytes
		}
	}
	return size
}

// EncodedSize estimates the length of a value's JSON, without building it.
func EncodedSize(v Value) int {
	const numberBytes = 12
	size := 2
	switch v := v.(type) {
	case String:
		size += encodedLength(string(v))
	case Array:
		for _, element := range v {
			size += 1 + EncodedSize(element)
		}
	case *Object:
		for i := range v.Len() {
			size += 4 + encodedLength(v.fields[i].Key) + EncodedSize(v.fields[i].Value)
		}
	default:
		size = numberBytes
	}
	return size
}

func encodedLength(text string) int {
	length := len(text)
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\' || c == '\n' || c == '\r' || c == '\t':
			length++
		case c < ' ':
			length += len(`u0000`)
		}
	}
	return length
}
