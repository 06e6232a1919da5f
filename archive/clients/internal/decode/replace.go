package decode

import (
	"github.com/tidwall/gjson"
)

// ImageNote stands in a repaired transcript for an image that was too large. It needs no escaping in JSON.
const ImageNote = "[An image was removed here, because it was over the API's limit.]"

// ReplaceObjects returns a JSON record with some of the objects in it replaced, at any depth, and how many
// those were. Replacement returns the JSON that takes an object's place, or "" to keep it.
func ReplaceObjects(record []byte, replacement func(object gjson.Result) string) (replaced []byte, count int) {
	copied := 0 // how much of record has been dealt with
	var visit func(_, v gjson.Result) bool
	visit = func(_, v gjson.Result) bool {
		var text string
		if v.IsObject() {
			text = replacement(v)
		}
		switch {
		case text != "":
			replaced = append(replaced, record[copied:v.Index]...)
			replaced = append(replaced, text...)
			copied = v.Index + len(v.Raw)
			count++
		case v.Type == gjson.JSON:
			v.ForEach(visit)
		}
		return true
	}
	if gjson.ValidBytes(record) {
		gjson.ParseBytes(record).ForEach(visit)
	}
	if count == 0 {
		return record, 0
	}
	return append(replaced, record[copied:]...), count
}
