package config

import (
	"reflect"
	"strconv"
	"strings"

	"reask/schemas"
)

type object = map[string]any

// Schema returns the JSON Schema of an experiment file, with every kind of entry that is registered.
// An editor checks and completes a file by it. It has the keys in lower case, though the file may not.
func Schema() map[string]any {
	schema := schemaOf(reflect.TypeFor[schemas.Experiment](), "")
	schema["$schema"] = "http://json-schema.org/draft-07/schema#"
	schema["title"] = "An experiment of reask"
	for section, ofSection := range kinds {
		var choices []object
		for _, kind := range ofSection {
			choices = append(choices, kind.schema())
		}
		schema["properties"].(object)[section] = mapping(object{"additionalProperties": object{"anyOf": choices}})
	}
	return schema
}

func (k Kind) schema() object {
	schema := schemaOf(k.keys(), "")
	schema["title"] = k.Name
	for key, field := range fieldsOf(k.keys()) {
		if field.Tag.Get("marks") != "" {
			mark := reflect.ValueOf(k.Defaults).Elem().FieldByName(field.Name)
			schema["properties"].(object)[key] = object{"const": mark.Interface()}
			schema["required"] = []string{key}
			schema["type"] = "object"
		}
	}
	return schema
}

// mapping may also be null, which is what a key without a value is.
func mapping(schema object) object {
	schema["type"] = []string{"object", "null"}
	return schema
}

// schemaOf says what Place.check says of a type and the rules in its field's tag.
func schemaOf(t reflect.Type, rules reflect.StructTag) object {
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem(), rules)
	case reflect.Struct:
		properties := object{}
		for key, field := range fieldsOf(t) {
			properties[key] = schemaOf(field.Type, field.Tag)
		}
		return mapping(object{"properties": properties, "additionalProperties": false})
	case reflect.Map:
		return mapping(object{"additionalProperties": schemaOf(t.Elem(), "")})
	case reflect.Slice:
		list := object{"type": "array", "items": schemaOf(t.Elem(), rules)}
		if rules.Get("single") != "" {
			return object{"anyOf": []any{list, list["items"]}}
		}
		return list
	case reflect.Interface:
		return object{}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.String:
		if words := strings.Fields(rules.Get("oneof")); len(words) > 0 {
			return object{"enum": words}
		}
		return object{"type": []string{"string", "number", "boolean"}} // YAML reads a bare 0.25 as a number
	}
	schema := object{"type": "integer"}
	if t.Kind() == reflect.Float64 {
		schema["type"] = "number"
	}
	for _, b := range bounds {
		if bound, err := strconv.ParseFloat(rules.Get(b.tag), 64); err == nil {
			schema[b.keyword] = bound
		}
	}
	return schema
}
