package expr

import (
	"errors"

	"github.com/belay-engine/belay/pkg/expr/attachment"
	"github.com/belay-engine/belay/pkg/expr/sandbox"
	"github.com/belay-engine/belay/pkg/model/fault"
	"github.com/belay-engine/belay/pkg/model/item"
)

// ReturnedFiles reads the `binary` of an item that a script returned.
func (s *Scope) ReturnedFiles(binary *item.Object) (item.Files, error) {
	var files item.Files
	for property, value := range binary.All() {
		meta := item.AsObject(value).Clone()
		file := item.File{Property: property, Meta: meta}
		switch data := meta.Get("data").(type) {
		case item.String:
			file.Data = decodeBase64(string(data))
		case item.Array: // the address of a file that the script passed on unread
			original, err := s.fileAt(arguments(data))
			if err != nil {
				return nil, err
			}
			file.Data = original.Data
		default:
			return nil, fault.New(fault.Script, "binary.%s.data must be base64 text, not %s", property, item.TypeName(data))
		}
		meta.Delete("data")
		files = append(files, file)
	}
	return files, nil
}

// helpersLibrary is a script's this.helpers.
func helpersLibrary() *library {
	return &library{name: "helpers", only: scripts, globals: []string{"helpers"}, host: map[string]hostFunc{
		"describeFile": func(_ *Scope, args arguments) (item.Value, error) {
			return attachment.New("", []byte(args.text(0)), args.text(1), args.text(2)).Meta, nil
		},
	}, inner: map[string]realmFunc{
		"fileBytes": func(r *realm, args arguments) (sandbox.Input, error) {
			file, err := r.scope.fileAt(args)
			return sandbox.Bytes(string(file.Data)), err
		},
		"fetch": func(r *realm, args arguments) (sandbox.Input, error) {
			if r.script.fetch == nil {
				return sandbox.Input{}, errors.New("this node's code cannot make HTTP calls")
			}
			r.share.stepAside()
			response, err := r.script.fetch(Call{Options: args.object(0), Legacy: item.Truthy(args.value(1)), Alongside: item.Truthy(args.value(2))})
			return sandbox.Data(response), err
		},
	}}
}

func consoleLibrary() *library {
	return &library{name: "console", only: scripts, globals: []string{"console"}, host: map[string]hostFunc{
		"log": func(s *Scope, args arguments) (item.Value, error) {
			s.World.Log(args.text(0))
			return nil, nil
		},
	}}
}
