package claude

import "testing"

func TestOnlyTheMacClientComposesAFoldersName(t *testing.T) {
	for system, want := range map[string]string{"darwin": "-Soci-t-", "linux": "-Socie-te-"} {
		if got := folderOn(system, "/Socie\u0301te\u0301"); got != want {
			t.Errorf("%s: %s, want %s", system, got, want)
		}
	}
}
