package codex

import (
	"github.com/tidwall/gjson"

	"scrollback/archive/clients/internal/decode"
)

// maxImageBytes is the API's limit on one image, as a data URL.
const maxImageBytes = 20 << 20

// ReplaceLargeImages implements source.ImageLimiter.
func (Client) ReplaceLargeImages(record []byte) ([]byte, int) {
	if len(record) <= maxImageBytes {
		return record, 0
	}
	return decode.ReplaceObjects(record, func(object gjson.Result) string {
		if object.Get("type").Str != "input_image" || len(object.Get("image_url").Str) <= maxImageBytes {
			return ""
		}
		return `{"type":"input_text","text":"` + decode.ImageNote + `"}`
	})
}
