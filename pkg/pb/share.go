package pb

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// EncodeSharing is Encode with no copy made of large bytes, however deep in the message they lie.
func EncodeSharing(message proto.Message) Pieces { return encodeSized(message, proto.Size(message)) }

// encodeSized relies on the sizes that proto.Size has left in the message and its parts.
func encodeSized(message proto.Message, size int) (pieces Pieces) {
	if size < SharedFrom {
		return Pieces{encode(message, proto.MarshalOptions{UseCachedSize: true})}
	}
	whole := message.ProtoReflect()
	rest := whole.New()
	for field, value := range whole.Range {
		switch {
		case !mayBeShared(field), field.IsList() && !hasLargeElement(field, value.List()):
			rest.Set(field, value)
		case field.IsList():
			for i := range value.List().Len() {
				pieces = appendValue(pieces, field, value.List().Get(i))
			}
		default:
			pieces = appendValue(pieces, field, value)
		}
	}
	return pieces.Append(Encode(rest.Interface()), whole.GetUnknown())
}

func mayBeShared(field protoreflect.FieldDescriptor) bool {
	return field != nil && !field.IsMap() && (field.Kind() == protoreflect.BytesKind || field.Kind() == protoreflect.MessageKind)
}

func hasLargeElement(field protoreflect.FieldDescriptor, list protoreflect.List) bool {
	for i := range list.Len() {
		if knownSize(field, list.Get(i)) >= SharedFrom {
			return true
		}
	}
	return false
}

func knownSize(field protoreflect.FieldDescriptor, value protoreflect.Value) int {
	if field.Kind() == protoreflect.BytesKind {
		return len(value.Bytes())
	}
	return proto.MarshalOptions{UseCachedSize: true}.Size(value.Message().Interface())
}

func appendValue(pieces Pieces, field protoreflect.FieldDescriptor, value protoreflect.Value) Pieces {
	if field.Kind() == protoreflect.BytesKind {
		return pieces.AppendField(field.Number(), value.Bytes())
	}
	return pieces.AppendField(field.Number(), encodeSized(value.Message().Interface(), knownSize(field, value))...)
}

// DecodeSharing merges data into a message, whose large bytes are then parts of data. Neither may be changed afterwards.
func DecodeSharing(data []byte, into proto.Message) error {
	merging, message := proto.UnmarshalOptions{Merge: true}, into.ProtoReflect()
	for at := 0; len(data)-at >= SharedFrom; {
		number, kind, size := protowire.ConsumeField(data[at:])
		if size < 0 {
			break // Unmarshal says what is wrong
		}
		if at += size; size < SharedFrom || kind != protowire.BytesType {
			continue
		}
		field := message.Descriptor().Fields().ByNumber(number)
		if !mayBeShared(field) {
			continue
		}
		if err := merging.Unmarshal(data[:at-size], into); err != nil {
			return err
		}
		_, _, tagSize := protowire.ConsumeTag(data[at-size:])
		value, _ := protowire.ConsumeBytes(data[at-size+tagSize : at : at])
		if err := setValue(message, field, value); err != nil {
			return err
		}
		data, at = data[at:], 0
	}
	return merging.Unmarshal(data, into)
}

func setValue(message protoreflect.Message, field protoreflect.FieldDescriptor, value []byte) error {
	switch isBytes := field.Kind() == protoreflect.BytesKind; {
	case isBytes && field.IsList():
		message.Mutable(field).List().Append(protoreflect.ValueOfBytes(value))
	case isBytes:
		message.Set(field, protoreflect.ValueOfBytes(value))
	case field.IsList():
		return DecodeSharing(value, message.Mutable(field).List().AppendMutable().Message().Interface())
	default:
		return DecodeSharing(value, message.Mutable(field).Message().Interface())
	}
	return nil
}
