// Package pb holds the Go form of the messages in proto/.
package pb

import (
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Encode marshals a message. Text from outside can be invalid UTF-8, which
// protobuf refuses; it is repaired, so that no input can make a record unwritable.
func Encode(message proto.Message) []byte { return encode(message, proto.MarshalOptions{}) }

func encode(message proto.Message, options proto.MarshalOptions) []byte {
	data, err := options.Marshal(message)
	if err != nil {
		message = proto.Clone(message)
		repair(message.ProtoReflect())
		if data, err = proto.Marshal(message); err != nil {
			panic(err) // only invalid text can fail to marshal
		}
	}
	return data
}

func repair(message protoreflect.Message) {
	for field, value := range message.Range {
		switch {
		case field.IsMap():
			for key, element := range value.Map().Range {
				value.Map().Set(key, repaired(field.MapValue(), element))
			}
		case field.IsList():
			for i := range value.List().Len() {
				value.List().Set(i, repaired(field, value.List().Get(i)))
			}
		default:
			message.Set(field, repaired(field, value))
		}
	}
}

func repaired(field protoreflect.FieldDescriptor, value protoreflect.Value) protoreflect.Value {
	switch field.Kind() {
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(strings.ToValidUTF8(value.String(), "\uFFFD"))
	case protoreflect.MessageKind:
		repair(value.Message())
	}
	return value
}

// DecodeHead gives nil for an execution that has no head yet.
func DecodeHead(encoded []byte) (*Head, error) {
	if len(encoded) == 0 {
		return nil, nil
	}
	head := &Head{}
	return head, proto.Unmarshal(encoded, head)
}
