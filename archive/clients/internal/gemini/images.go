package gemini

import (
	"strings"

	"github.com/tidwall/gjson"

	"scrollback/archive/clients/internal/decode"
)

// maxImageBytes is the API's limit on the data inside a request, in base64.
const maxImageBytes = 20 << 20

// ReplaceLargeImages implements source.ImageLimiter.
func (Client) ReplaceLargeImages(record []byte) ([]byte, int) {
	if len(record) <= maxImageBytes {
		return record, 0
	}
	return decode.ReplaceObjects(record, func(part gjson.Result) string {
		isImage := strings.HasPrefix(part.Get("inlineData.mimeType").Str, "image/")
		if !isImage || len(part.Get("inlineData.data").Str) <= maxImageBytes {
			return ""
		}
		return `{"text":"` + decode.ImageNote + `"}`
	})
}
