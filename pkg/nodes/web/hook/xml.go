package hook

import (
	"errors"

	"github.com/belay-engine/belay/pkg/item"
)

func parseXML(string) (item.Value, error) { return nil, errors.New("XML bodies are not supported") }
