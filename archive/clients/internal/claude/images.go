package claude

import (
	"bytes"
	"encoding/base64"
	"image"
	_ "image/gif"  // for image.DecodeConfig
	_ "image/jpeg" // likewise
	_ "image/png"  // likewise
	"strings"

	"github.com/tidwall/gjson"

	"scrollback/archive/clients/internal/decode"
)

// The API's limits on one image.
const (
	maxImageBytes = 5 << 20 // in base64
	maxImageSide  = 8000    // in pixels
)

// ReplaceLargeImages implements source.ImageLimiter. An image is a block of a prompt or of a
// tool's result, or the client's own copy of a file that it read.
func (Client) ReplaceLargeImages(record []byte) ([]byte, int) {
	if !bytes.Contains(record, []byte(`"image"`)) {
		return record, 0
	}
	blocks := 0
	replaced, all := decode.ReplaceObjects(record, func(object gjson.Result) string {
		switch {
		case object.Get("type").Str != "image":
		case isOverLimit(object.Get("source.data").Str):
			blocks++
			return `{"type":"text","text":"` + decode.ImageNote + `"}`
		case isOverLimit(object.Get("file.base64").Str): // it becomes a partial read, so nothing takes the note for the file
			return `{"type":"text","file":{"filePath":"","content":"` + decode.ImageNote + `","startLine":1,"numLines":1,"totalLines":2}}`
		}
		return ""
	})
	return replaced, max(blocks, all-blocks) // a result has each image in both forms
}

// isOverLimit reports whether the API would refuse an image, given in base64.
func isOverLimit(data string) bool {
	if len(data) > maxImageBytes {
		return true
	}
	size, _, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	return err == nil && max(size.Width, size.Height) > maxImageSide
}
