package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/gkeup/gkeup/internal/versioned"
	"github.com/gkeup/gkeup/pkg/tree"
)

// This file reads and rewrites the records of a newer gkeup, as far as this one knows their keys.

// Tolerant implements stored.Store. The store that it returns reads the records
// of a newer gkeup too, and keeps their unknown keys and their format when it writes them.
func (s store) Tolerant() Store {
	s.tolerant = true
	return s
}

// decodeKnownKeys reads a record and skips the keys that this gkeup does not know.
func decodeKnownKeys(data []byte, s *stored) error {
	var parts struct{ Status json.RawMessage }
	if err := errors.Join(json.Unmarshal(data, s), json.Unmarshal(data, &parts)); err != nil {
		return err
	}
	if parts.Status == nil {
		return errors.New("it has no status") // It would seem to claim nothing.
	}
	return nil
}

// keepUnknownKeys returns an encoded record with the unknown keys of its previous version.
func keepUnknownKeys(previous, next []byte) ([]byte, error) {
	from, err := decodeExactly(previous)
	if err != nil {
		return nil, err
	}
	to, err := decodeExactly(next)
	if err != nil {
		return nil, err
	}
	copyUnknown(reflect.TypeFor[stored](), from, to)
	return versioned.Encode(to)
}

// decodeExactly keeps the digits of numbers that a float64 would round.
func decodeExactly(data []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// copyUnknown copies, between two JSON values of a type, the keys for which that has no field.
// The keys of an object that is gone go with it.
func copyUnknown(t reflect.Type, from, to any) {
	source, _ := from.(tree.Tree)
	target, _ := to.(tree.Tree)
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		copyUnknown(t.Elem(), from, to)
	case t == reflect.TypeFor[[]Condition]():
		copyUnknownOfConditions(from, to)
	case target == nil:
	case kind == reflect.Map:
		for key, value := range source {
			copyUnknown(t.Elem(), value, target[key])
		}
	case kind == reflect.Struct:
		for key, value := range source {
			if name, field := fieldFor(t, key); field != nil {
				copyUnknown(field, value, target[name])
			} else {
				target[key] = value
			}
		}
	}
}

func copyUnknownOfConditions(from, to any) {
	sources, _ := from.([]any)
	targets, _ := to.([]any)
	for _, source := range sources {
		for _, target := range targets {
			if conditionName(source) == conditionName(target) {
				copyUnknown(reflect.TypeFor[Condition](), source, target)
			}
		}
	}
}

func conditionName(condition any) string {
	object, _ := condition.(tree.Tree)
	return tree.As[string](object, "kind") + "/" + tree.As[string](object, "name")
}

// fieldFor returns the JSON name and the type of the field that encoding/json reads a key into, or no type.
func fieldFor(t reflect.Type, key string) (string, reflect.Type) {
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && strings.EqualFold(name, key) {
			return name, field.Type
		}
	}
	return "", nil
}
