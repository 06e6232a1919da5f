package mask

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// This file finds the secrets that have no shape of their own, by what stands before them: a name such as DB_PASSWORD,
// a header, the user in a URL, or an option of curl.

const (
	leastValue   = 8 // bytes of a named value
	longestValue = 4 << 10
	longestName  = 64
)

// findByName returns the secrets in text that are known by what stands before them.
func findByName(text []byte) []Secret {
	var found []Secret
	for _, finder := range []struct {
		mark string
		find func(text []byte, at int) (Secret, bool)
	}{
		{"=", assigned}, {":", assigned}, {"://", urlPassword}, {"curl ", curlPassword},
		{"Bearer ", bearerToken}, {"bearer ", bearerToken}, {"BEARER ", bearerToken},
	} {
		for at := range occurrences(text, finder.mark) {
			if secret, ok := finder.find(text, at); ok {
				secret.Value = string(text[secret.Start:secret.End])
				secret.byName = true
				found = append(found, secret)
			}
		}
	}
	return found
}

// assigned returns the secret that the = or : at a position gives to a name, if the name is that of a credential.
func assigned(text []byte, sign int) (Secret, bool) {
	name := nameBefore(text, sign)
	if name == nil {
		return Secret{}, false
	}
	// As in a shell, an .env file or a URL, where a value is text even without quotes.
	tight := text[sign] == '=' && isAlnum(text[sign-1]) && sign+1 < len(text) && !isBlank(text[sign+1])
	kind := kindOfName(string(bytes.ToLower(name)), tight)
	if kind == "" {
		return Secret{}, false
	}
	start, quoted := valueStart(text, sign)
	if kind == headerKind {
		return headerCredentials(text, start)
	}
	span := valueAt(text, start, quoted)
	value := string(text[span.Start:span.End])
	if len(value) < leastValue || isPlaceholder(value) || isCodeOrPath(value, quoted) || !isValueOf(kind, value, tight, quoted) {
		return Secret{}, false
	}
	secret := Secret{Span: span, Kind: kind, Label: string(name) + "=", doubtful: description().MatchString(value)}
	return secret, !insideBase64(text, Span{sign - len(name), sign})
}

// description matches a value that only says what it stands for, as in a test: expired-token, or wrong_secret.
var description = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z]+[-_](?:token|secret|key)$`) })

// nameBefore returns the name before the sign at a position. It returns nil at once for most that name no credential.
func nameBefore(text []byte, sign int) []byte {
	end := runStart(text, sign, longestName, func(c byte) bool { return isBlank(c) || isQuote(c) || c == '\\' || c == ']' || c == '*' })
	if end < 3 {
		return nil
	}
	switch string([]byte{text[end-3] | 0x20, text[end-2] | 0x20, text[end-1] | 0x20}) {
	case "key", "ken", "ret", "ord", "swd", "pwd", "ass", "ase", "ion", "ial", "als":
	default:
		return nil
	}
	start := runStart(text, end, longestName, func(c byte) bool { return isAlnum(c) || c == '_' || c == '-' })
	if start > 0 && text[start-1] == '\\' && strings.IndexByte("nrt", text[start]) >= 0 {
		start++
	}
	return text[start:end]
}

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

const (
	headerKind   = "authorization"
	passwordKind = "password"
)

var withoutSeparators = sync.OnceValue(func() *strings.Replacer { return strings.NewReplacer("_", "", "-", "") })

// kindOfName returns the kind of secret that a lower-case name stands for, or "".
func kindOfName(name string, tight bool) string {
	joined := withoutSeparators().Replace(name)
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(joined, ending) })
	}
	switch {
	case endsIn("authorization"):
		return headerKind
	case endsIn("password", "passwd", "passphrase"), strings.HasSuffix(name, "_pass"), strings.HasSuffix(name, "_pwd"):
		return passwordKind
	case endsIn("secret", "secretkeybase", "credential", "credentials"):
		return "secret"
	case endsIn("pagetoken", "nexttoken", "continuationtoken", "synctoken", "cancellationtoken", "progresstoken"):
		return ""
	case endsIn("token"):
		return "token"
	case endsIn("apikey", "accesskey", "secretkey", "privatekey", "accountkey", "authkey", "appkey", "masterkey",
		"encryptionkey", "signingkey", "licensekey", "subscriptionkey", "servicekey", "rolekey", "adminkey"):
		return "key"
	case endsIn("publickey", "pubkey", "publishablekey", "cachekey", "primarykey", "foreignkey", "sortkey", "partitionkey",
		"idempotencykey", "objectkey", "hostkey", "sitekey"):
		return ""
	case tight && (name == "key" || strings.HasSuffix(name, "_key") || strings.HasSuffix(name, "-key")):
		return "key"
	}
	return ""
}

// valueStart returns where the value after the sign at a position starts, and whether a quote comes before it.
func valueStart(text []byte, sign int) (start int, quoted bool) {
	start = sign + 1
	if rest := text[start:]; text[sign] == ':' && bytes.HasPrefix(rest, []byte("=")) || text[sign] == '=' && bytes.HasPrefix(rest, []byte(">")) {
		start++
	}
	if bytes.HasPrefix(text[start:], []byte("** ")) { // the end of bold text
		start += 2
	}
	start = runEnd(text, start, longestName, isBlank)
	quote := runEnd(text, start, 7, func(c byte) bool { return c == '\\' })
	if quote < len(text) && isQuote(text[quote]) {
		return quote + 1, true
	}
	return start, false
}

// valueAt returns the span of the value that starts at a position. Without quotes, it stops
// where a URL's next parameter begins, and leaves out the punctuation of a sentence.
func valueAt(text []byte, start int, quoted bool) Span {
	end := runEnd(text, start, longestValue, func(c byte) bool {
		return c > ' ' && c != '\\' && !isQuote(c) && (quoted || c < 0x7f && c != ';' && c != ',' && c != '<' && c != '|')
	})
	if quoted {
		return Span{start, end}
	}
	if parameter := nextParameter().FindIndex(text[start:end]); parameter != nil {
		end = start + parameter[0]
	}
	for end > start && strings.IndexByte(".:)]}>*&", text[end-1]) >= 0 {
		end--
	}
	return Span{start, end}
}

var nextParameter = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`&[\w.-]+=`) })

// isPlaceholder reports whether a value stands for a secret, or for one that was taken out.
func isPlaceholder(value string) bool {
	lower := strings.ToLower(value)
	contains := func(part string) bool { return strings.Contains(lower, part) }
	return value == "" || strings.IndexByte("<[{(%", value[0]) >= 0 || variable().MatchString(value) ||
		slices.ContainsFunc([]string{
			"${", "{{", "...", "…", "***", "xxxx", "your_", "your-", "_here", "-here", "changeme", "placeholder", "redacted", "masked",
		}, contains)
}

var (
	variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+)\b|^\$\(`) })
	// expression matches the start of a call or an index, and a chain of fields.
	expression = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[&*!=:]*[A-Za-z_][\w.:?>-]*[(\[{]|^[A-Za-z_]+\d?(?:\??\.[A-Za-z_]\w{0,23})+!?$|^[=:]`)
	})
)

// isCodeOrPath reports whether a value says where to get a secret.
func isCodeOrPath(value string, quoted bool) bool {
	isPath := strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../") ||
		value[0] == '/' && value == strings.ToLower(value) || strings.Contains(value, "://")
	return isPath || !quoted && expression().MatchString(value)
}

// isValueOf reports whether a value could be a secret of a kind, and is not just a word or the name of a variable.
// Keys and tokens have digits, or are long and of both cases. A password need not, where it is plainly text.
func isValueOf(kind, value string, tight, quoted bool) bool {
	const leastKey, longKey = 12, 20
	text := []byte(value)
	hasDigit := slices.ContainsFunc(text, isDigit)
	if kind != passwordKind {
		isLongAndMixed := len(value) >= longKey && (tight || quoted) && slices.ContainsFunc(text, isUpper) && slices.ContainsFunc(text, isLower)
		return isLongAndMixed || hasDigit && slices.ContainsFunc(text, isLetter) && (tight || quoted || len(value) >= leastKey)
	}
	namesItself := strings.Contains(strings.ToLower(value), "pass")
	return hasDigit || (tight || quoted) && !namesItself
}

// credentials matches what follows "Authorization:". Its groups are the scheme and the credentials.
var credentials = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:((?i:bearer|basic|token|api-?key|api-token|bot|key))[ \t]+)?([\w.~+/@-]{8,}=*)`)
})

// headerCredentials returns the credentials of an Authorization header whose value starts at a position.
func headerCredentials(text []byte, start int) (Secret, bool) {
	line := text[start:runEnd(text, start, longestValue, func(c byte) bool { return isTokenByte(c) || isBlank(c) })]
	match := credentials().FindSubmatchIndex(line)
	if match == nil {
		return Secret{}, false
	}
	value := strings.TrimRight(string(line[match[4]:match[5]]), ".")
	secret := Secret{Span: Span{start + match[4], start + match[4] + len(value)}, Kind: headerKind, Label: "Authorization: "}
	if len(value) < leastValue || isPlaceholder(value) {
		return Secret{}, false
	}
	if match[2] < 0 {
		return secret, isValueOf(headerKind, value, false, false) && !isCodeOrPath(value, false)
	}
	secret.Label += string(line[match[2]:match[3]]) + " "
	secret.doubtful = isWords(value)
	return secret, true
}

// isWords reports whether a value is made of words of one letter case, such as YOUR_TOKEN or authentication.
func isWords(value string) bool {
	rest := []byte(value[1:])
	return !strings.ContainsAny(value, "0123456789=") && (!slices.ContainsFunc(rest, isUpper) || !slices.ContainsFunc(rest, isLower))
}

// bearerToken returns the token after the word Bearer at a position, wherever that stands.
func bearerToken(text []byte, at int) (Secret, bool) {
	const leastBearer = 20
	secret, ok := headerCredentials(text, at)
	return secret, ok && secret.End-secret.Start >= leastBearer
}

// userAndPassword matches the rest of a URL that has a password. Its groups are the user and the password.
var userAndPassword = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^://([^:@'\[]*):(?:(.+)@|([^@]+…)$)`)
})

// urlPassword returns the password of the URL whose "://" is at a position.
func urlPassword(text []byte, at int) (Secret, bool) {
	end := runEnd(text, at+len("://"), longestValue, func(c byte) bool { return c > ' ' && c != '/' && c != '"' && c != '<' && c != '>' })
	authority := text[at:end]
	if bytes.IndexByte(authority, '@') < 0 && !bytes.HasSuffix(authority, []byte("…")) {
		return Secret{}, false
	}
	match := userAndPassword().FindSubmatchIndex(authority)
	if match == nil {
		return Secret{}, false
	}
	span := Span{at + max(match[4], match[6]), at + max(match[5], match[7])}
	return login(text, span, "url-password", string(authority[match[2]:match[3]])), true
}

// curlUser matches curl's option for a login, on the command's line or one that continues it.
var curlUser = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^curl(?:[^\n]|\\\r?\n)*?\s(?:-[sSLfkv]*u|--user)[ =]*\\?["']?([^\s:"']*):\\?["']?([^\s"'\\` + "`" + `]{3,})`)
})

// curlPassword returns the password in the curl command at a position.
func curlPassword(text []byte, at int) (Secret, bool) {
	const longestCommand = 1 << 10
	command := text[at:min(len(text), at+longestCommand)]
	if !bytes.Contains(command, []byte("u ")) && !bytes.Contains(command, []byte("-u")) {
		return Secret{}, false
	}
	match := curlUser().FindSubmatchIndex(command)
	if match == nil {
		return Secret{}, false
	}
	span := Span{at + match[4], at + match[5]}
	for span.End-span.Start > 3 && strings.IndexByte(".,;)", text[span.End-1]) >= 0 {
		span.End--
	}
	return login(text, span, passwordKind, string(command[match[2]:match[3]])), true
}

// login returns the secret that is a user's password. One that manuals use is doubtful. The user's name is no label,
// since some services take the key there.
func login(text []byte, password Span, kind, user string) Secret {
	value := string(text[password.Start:password.End])
	usual := []string{strings.ToLower(user), "password", "pass", "passwd", "pwd", "pw", "secret", "token", "x-oauth-basic"}
	doubtful := isPlaceholder(value) || slices.Contains(usual, strings.ToLower(value))
	return Secret{Span: password, Kind: kind, Label: "USER:", doubtful: doubtful}
}
