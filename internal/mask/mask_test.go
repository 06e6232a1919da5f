package mask

import (
	"slices"
	"strings"
	"testing"
)

// The secrets are put together here, so that no scanner takes this file for a leak.
var (
	filler  = strings.Repeat("Ab3", 20)
	keyHead = "-----BEGIN OPENSSH " + "PRIVATE KEY-----"
	keyFoot = "-----END OPENSSH " + "PRIVATE KEY-----"
)

func TestText(t *testing.T) {
	for _, start := range []string{"sk-", "sk-ant-api03-", "sk-proj-", "sk_live_", "ghp_", "github_pat_", "glpat-", "xoxb-", "AIza", "npm_", "hf_", "AGE-SECRET-KEY-1", "eyJhbGciOiJ9.eyJzdWIi."} {
		for _, around := range [][2]string{{"", ""}, {`KEY="`, `"`}, {`a\n`, `\n`}, {"คีย์", "ค่ะ"}, {"q%3D", "&x"}} {
			if got, want := Text(around[0]+start+filler+around[1]), around[0]+Masked+around[1]; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
	for text, want := range map[string]string{
		"id AKIA" + "ABCDEFGH23456789.":                    "id [masked].",
		"Authorization: Bearer " + filler:                  "Authorization: Bearer [masked]",
		"\x1b[31m ghp_" + filler + "\r":                    "\x1b[31m [masked]\r",
		"a title cut at ghp_Ab3Ab3…":                       "a title cut at [masked]",
		"postgres://me:p@ss:w0rd@db:5432/x?a=b@c":          "postgres://me:[masked]@db:5432/x?a=b@c",
		"redis://:pw@cache":                                "redis://:[masked]@cache",
		keyHead + "\r\n" + filler + "\r\nAb==\n" + keyFoot: keyHead + "[masked]\n\n\n" + keyFoot,
		keyHead + `\n` + filler + `\n` + keyFoot:           keyHead + "[masked]" + keyFoot,
		keyHead + "\n2\t" + filler + "\n(cut short)":       keyHead + "\n2\t[masked]\n(cut short)",
		filler + "\n" + keyFoot:                            "[masked]\n" + keyFoot,
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{
		"task-" + filler, "sk-learn-is-a-library-for-machine-learning", "https://example.com:8443/@me", "ssh://git@example.com:22/x",
		"http://[::1]:80/", filler, "Bearer $TOKEN", `if line == "` + keyHead + `" { return }`,
	} {
		if got := Text(text); got != text {
			t.Errorf("Text(%q) = %q", text, got)
		}
	}
}

func TestFindJoinsSecretsThatOverlap(t *testing.T) {
	text := "Bearer ghp_" + filler + " and redis://:pw@cache"
	want := []Span{{7, 71}, {85, 87}}
	if got := Find(text); !slices.Equal(got, want) {
		t.Errorf("Find(%q) = %v, want %v", text, got, want)
	}
}

func FuzzText(f *testing.F) {
	f.Add("see https://me:pw@host\n" + keyHead)
	f.Add(keyFoot + keyHead + "sk-\xff")
	f.Fuzz(func(t *testing.T, text string) {
		if got := Text(text + " ghp_" + filler); strings.HasSuffix(got, filler) {
			t.Errorf("got %q", got)
		}
	})
}

// awkward lists what may stand before and after a secret.
var awkward = [][2]string{
	{"", ""}, {"(", ")"}, {"it is ", "."}, {"a, ", ", b"}, {"\x1b[1;31m", "\x1b[0m"}, {`\u001b[32m`, `\u001b[m`},
	{`first\n`, `\nnext`}, {`\"`, `\"`}, {"`", "`"}, {"คีย์", "ค่ะ"},
}

func TestSecretsGivesTheExactValue(t *testing.T) {
	const password = "tr0ub4dor" + "-and-3"
	for _, c := range []struct{ before, value, after, kind string }{
		{"", "gldt-" + filler[:20], "", "gitlab-token"},
		{"", "doo_v1_" + strings.Repeat("0f", 32), "", "digitalocean-token"},
		{"", "ABSK" + filler + filler, "", "aws-bedrock-key"},
		{"", "1//0" + filler, "", "google-token"},
		{"", "gsk_" + filler, "", "groq-key"},
		{"", "sk-ant-" + "oat01-" + filler, "", "anthropic-key"},
		{"", "abc8Q" + "~" + filler[:34], "", "azure-client-secret"},
		{"TOKEN=", "ghp_" + filler, "", "github-token"},
		{"authorization: bearer ", filler, "", "authorization"},
		{"AUTHORIZATION: BASIC ", "dXNlcjpw" + "dzE=", "", "authorization"},
		{"Authorization: token ", filler, "", "authorization"},
		{`"Authorization": "Bearer `, filler, `"`, "authorization"},
		{"X-Api-Key: ", filler, "", "key"},
		{`"SecretAccessKey": "`, filler + "/+x", `"`, "key"},
		{"AWS_SESSION_TOKEN=", filler + "==", "", "token"},
		{"AccountName=a;AccountKey=", filler + "==", ";Suffix=b", "key"},
		{"db_password=", password, "", "password"},
		{"DB_PASSWORD='", "no-digits-at-all!", "'", "password"},
		{`{\"Password\": \"`, password, `\"}`, "password"},
		{"\x1b[34mclient_secret\x1b[0m: \x1b[32m", filler, "\x1b[0m", "secret"},
		{"https://example.com/?access_token=", filler, "&page=2", "token"},
		{"curl -s -u ada:", password, " https://example.com", "password"},
		{"postgres://ada:", password, "@db/shop", "url-password"},
	} {
		for _, around := range awkward {
			text := around[0] + c.before + c.value + c.after + around[1]
			found := Secrets([]byte(text))
			if len(found) != 1 || found[0].Value != c.value || found[0].Kind != c.kind || text[found[0].Start:found[0].End] != c.value {
				t.Errorf("Secrets(%q) = %+v", text, found)
			}
			if strings.Contains(Text(text), c.value) {
				t.Errorf("Text(%q) = %q", text, Text(text))
			}
		}
	}
}

func TestSecretsJoinsATokenThatColourSplits(t *testing.T) {
	found := Secrets([]byte("\x1b[01;31m\x1b[Kghp_\x1b[m\x1b[K" + filler))
	if len(found) != 1 || found[0].Value != "ghp_"+filler {
		t.Errorf("got %+v", found)
	}
}

func TestSecretsGivesOneValueForAKeyHoweverItIsPrinted(t *testing.T) {
	first, second, last := filler+"AAAA", filler+"BBBB", "Cd3Cd3Cd3Cd="
	for _, between := range []string{"\n", "\r\n", `\n`, "\n    12→", "\n  "} {
		found := Secrets([]byte(strings.Join([]string{keyHead, first, second, last, keyFoot}, between)))
		if len(found) != 1 || found[0].Value != first+"\n"+second+"\n"+last {
			t.Errorf("with %q: %+v", between, found)
		}
	}
}

func TestSecretsPassesOverWhatIsNone(t *testing.T) {
	for _, text := range []string{
		filler + "/AKIA" + "ABCDEFGH23456789+" + filler, filler + "-ghp_" + filler + "_" + filler,
		"API_KEY=your_api_key_123", "PASSWORD=${DB_PASSWORD}", "token = request.headers.token2", "password: string;",
		"api_key=os.environ['K3Y']", `"key": "a1b2c3d4e5f6"`, `"input_tokens":12345678`, "nextPageToken=" + filler,
		"SSH_KEY=~/.ssh/id_ed25519", "postgres://postgres:postgres@db", "https://me:$TOKEN@host", "password=password",
		"Authorization: Bearer YOUR_ACCESS_TOKEN", "PASSWORD=[redacted]***", "TOKEN=********", "a title cut at ghp_Ab3Ab3…",
		keyHead + "\n...\n" + keyFoot, "s.withoutAnyDigitsInItsName", "s.handleVersion2Connection(w)", "password=wrong-secret",
	} {
		if found := Secrets([]byte(text)); len(found) > 0 {
			t.Errorf("Secrets(%q) = %+v", text, found)
		}
	}
}

func FuzzSecrets(f *testing.F) {
	f.Add("curl -u a:bcd1 TOKEN=\x1b[1m" + filler + keyHead + filler)
	f.Add("://a:.@ Authorization: ........ ya29.....................")
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, secret := range Secrets([]byte(text)) {
			if secret.Start < end || secret.End <= secret.Start || secret.End > len(text) || secret.Value == "" {
				t.Errorf("%+v after %d", secret, end)
			}
			end = secret.End
		}
	})
}
