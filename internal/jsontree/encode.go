package jsontree

import (
	"encoding/json"
	"slices"
	"strconv"
)

// Append adds to text what json.Marshal makes of a tree's value. It adds nothing for one that has no JSON form.
func Append(text []byte, value any) []byte {
	switch value := value.(type) {
	case map[string]any:
		if value != nil {
			return appendObject(text, value)
		}
	case []any:
		if value != nil {
			return appendArray(text, value)
		}
	case string:
		return appendString(text, value)
	case bool:
		return strconv.AppendBool(text, value)
	case float64:
		if whole := int32(value); whole > 0 && float64(whole) == value {
			return strconv.AppendInt(text, int64(whole), 10)
		}
	}
	encoded, _ := json.Marshal(value)
	return append(text, encoded...)
}

func appendObject(text []byte, object map[string]any) []byte {
	keys := make([]string, 0, 8)
	for key := range object {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	text = append(text, '{')
	for i, key := range keys {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(appendString(text, key), ':')
		text = Append(text, object[key])
	}
	return append(text, '}')
}

func appendArray(text []byte, array []any) []byte {
	text = append(text, '[')
	for i, element := range array {
		if i > 0 {
			text = append(text, ',')
		}
		text = Append(text, element)
	}
	return append(text, ']')
}

func appendString(text []byte, value string) []byte {
	for _, c := range []byte(value) {
		if !literal[c] || c == '<' || c == '>' || c == '&' {
			encoded, _ := json.Marshal(value) // Any string has a JSON form.
			return append(text, encoded...)
		}
	}
	text = append(text, '"')
	text = append(text, value...)
	return append(text, '"')
}
