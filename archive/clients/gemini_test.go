package clients_test

import (
	"bytes"
	"os"
	"reflect"
	"slices"
	"testing"
	"testing/fstest"

	"scrollback/archive/clients"
	"scrollback/archive/transcript"
)

func TestGeminiDocumentCutAnywhere(t *testing.T) {
	gemini := clients.Named("gemini")
	files := located(t, gemini)
	document := files[slices.IndexFunc(files, func(f file) bool { return f.at.Role == transcript.Main && f.at.Whole })]
	want, _ := read(gemini, document.at, document.data)
	secondMessage := bytes.Index(document.data, []byte(`"o2"`))
	for size := secondMessage; size < len(bytes.TrimSpace(document.data)); size++ {
		got, damage := read(gemini, document.at, document.data[:size])
		if damage != transcript.Torn || len(got) < 2 || got[0].Session != want[0].Session || !reflect.DeepEqual(got[1], want[1]) {
			t.Fatalf("cut at %d: damage %d, records %+v", size, damage, got)
		}
	}
}

func TestGeminiFolderIn(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"tmp/pond/.project_root":   {Data: []byte("/old/pond")},
		"tmp/pond-1/.project_root": {Data: []byte("/srv/pond\r\n")},
	}); err != nil {
		t.Fatal(err)
	}
	for project, want := range map[string]string{
		"/srv/pond": "pond-1",
		"/new/pond": "1fe395d5f436569fd0241331f2b0b227ea8b2b60f50c3fd3d929c1cf34a34db2", // its SHA-256
	} {
		if got := clients.Named("gemini").(clients.Filer).FolderIn(dir, project); got != want {
			t.Errorf("%s is in %s, want %s", project, got, want)
		}
	}
}
