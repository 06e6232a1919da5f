package mask

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// The classes of characters that tokens are made of.
const (
	alnum  = `[A-Za-z0-9]`
	upper  = `[A-Z0-9]`
	hex    = `[[:xdigit:]]`
	word   = `[\w-]`
	base64 = `[A-Za-z0-9+/]`
)

// A shapeList gathers shapes. Where a method takes prefixes, they are separated by spaces.
type shapeList []shape

// around adds a shape whose mark is lead bytes from the token's start. The pattern is that of the whole token.
func (l *shapeList) around(kind, mark string, lead int, pattern string) {
	compile := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)`) })
	*l = append(*l, shape{kind: kind, mark: mark, lead: lead, pattern: compile})
}

// of adds the tokens that are one of the prefixes and then match rest.
func (l *shapeList) of(kind, prefixes, rest string) {
	for prefix := range strings.FieldsSeq(prefixes) {
		l.around(kind, prefix, 0, regexp.QuoteMeta(prefix)+`(?:`+rest+`)`)
	}
}

// token adds the tokens that are one of the prefixes and at least so many characters of a class.
// It also matches one that an ellipsis cuts short, as happens in a title.
func (l *shapeList) token(kind, prefixes, class string, least int) {
	l.of(kind, prefixes, class+`{`+strconv.Itoa(least)+`,}|`+class+`{4,}…`)
}

// vendorShapes lists the tokens that can be told by their form alone. docs/secrets.md names the vendors.
func vendorShapes() []shape {
	var l shapeList
	l.addModelProviders()
	l.addClouds()
	l.addCodeHostsAndRegistries()
	l.addServices()
	return l
}

func (l *shapeList) addModelProviders() {
	l.token("anthropic-key", "sk-ant-", word, 20)
	l.token("openai-key", "sk-proj- sk-svcacct- sk-admin- sk-None-", word, 20)
	l.token("openai-key", "sk-", alnum, 20)
	l.token("openrouter-key", "sk-or-", word, 20)
	l.token("groq-key", "gsk_", alnum, 30)
	l.token("xai-key", "xai-", alnum, 40)
	l.token("perplexity-key", "pplx-", alnum, 40)
	l.token("hugging-face-token", "hf_ api_org_", alnum, 30)
	l.token("replicate-token", "r8_", alnum, 35)
	l.token("nvidia-key", "nvapi-", word, 40)
	l.token("langsmith-key", "lsv2_pt_ lsv2_sk_", `\w`, 30)
	l.token("tavily-key", "tvly- tvly-dev- tvly-prod-", alnum, 30)
	l.token("pinecone-key", "pcsk_", `\w`, 40)
}

func (l *shapeList) addClouds() {
	l.token("aws-access-key", "AKIA", upper, 16)
	l.of("aws-access-key", "ASIA ABIA ACCA", upper+`{16}\b`)
	l.of("aws-access-key", "A3T", upper+`{17}\b`)
	l.of("aws-bedrock-key", "ABSK", base64+`{100,}=*`)
	l.of("aws-bedrock-key", "bedrock-api-key-", base64+`{28,}=*`)
	l.token("google-key", "AIza", word, 35)
	l.token("google-token", "ya29.", `[\w.-]`, 20)
	l.token("google-token", "1//0", word, 30)
	l.token("google-client-secret", "GOCSPX-", word, 20)
	for digit := range 10 {
		l.around("azure-client-secret", strconv.Itoa(digit)+"Q~", 3, `[\w~.]{3}\dQ~[\w~.-]{31,34}`)
	}
	l.of("alibaba-access-key", "LTAI", alnum+`{20}\b`)
	l.of("clickhouse-key", "4b1d", alnum+`{38}\b`)
	l.of("cloudflare-key", "v1.0-", hex+`{24}-`+hex+`{146}`)
	l.of("databricks-token", "dapi", hex+`{32}(?:-\d)?`)
	l.token("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", alnum, 40)
	l.token("fly-token", "fo1_", word, 43)
	l.of("fly-token", "fm1a_ fm1r_ fm2_", base64+`{100,}=*`)
	l.token("heroku-key", "HRKU-", word, 36)
	l.token("netlify-token", "nfp_", alnum, 36)
	l.token("openshift-token", "sha256~", word, 43)
	l.token("planetscale-token", "pscale_tkn_ pscale_oauth_ pscale_pw_", `[\w=.-]`, 32)
	l.token("pulumi-token", "pul-", hex, 40)
	l.token("scalingo-token", "tk-us-", word, 48)
	l.token("supabase-key", "sb_secret_", word, 20)
	l.token("supabase-key", "sbp_", hex, 40)
	l.token("tailscale-key", "tskey-auth- tskey-api- tskey-client-", word, 20)
	l.around("terraform-token", ".atlasv1.", 14, alnum+`{14}\.atlasv1\.[\w=-]{60,}`)
	l.token("vault-token", "hvs. hvb. hvr.", word, 24)
	l.of("vault-token", "s.", alnum+`{24}\b`)
}

func (l *shapeList) addCodeHostsAndRegistries() {
	l.token("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", alnum, 30)
	l.token("github-token", "github_pat_", `\w`, 30)
	l.of("gitlab-token", "glpat- gldt- glrt- glcbt- glptt- gloas- glagent- glffct- glft- glimt- glsoat- GR1348941",
		word+`{20,}(?:(?:\.[a-z0-9]{2})?\.[a-z0-9]{9}\b)?|`+word+`{4,}…`)
	l.of("gitlab-token", "_gitlab_session=", `([a-z0-9]{32})`)
	l.token("atlassian-token", "ATATT3", `[\w=-]`, 100)
	l.of("artifactory-token", "AKCp", alnum+`{69}\b`)
	l.of("artifactory-token", "cmVmd", alnum+`{59}\b`)
	l.token("clojars-token", "CLOJARS_ clojars_", alnum, 60)
	l.token("docker-token", "dckr_pat_ dckr_oat_", word, 20)
	l.of("harness-key", "pat. sat.", word+`{22}\.`+alnum+`{24}\.`+alnum+`{20}`)
	l.token("npm-token", "npm_", alnum, 36)
	l.of("octopus-key", "API-", upper+`{26,}`)
	l.token("pypi-token", "pypi-AgE", word, 30)
	l.token("rubygems-token", "rubygems_", hex, 48)
	l.of("sourcegraph-token", "sgp_", `(?:(?:`+hex+`{16}|local)_)?`+hex+`{40}`)
}

func (l *shapeList) addServices() {
	l.of("1password-key", "A3-", upper+`{6}-`+upper+`{6}-?`+upper+`{5}(?:-`+upper+`{5}){3}`)
	l.of("1password-token", "ops_eyJ", `[\w+/-]{100,}=*`)
	l.token("adobe-client-secret", "p8e-", word, 32)
	l.token("age-key", "AGE-SECRET-KEY-1", alnum, 50)
	l.of("airtable-token", "pat", alnum+`{14}\.`+hex+`{64}`)
	l.of("authress-key", "sc_ ext_ scauth_ authress_", alnum+`{5,30}\.`+alnum+`{4,6}\.acc[_-]`+word+`{10,32}\.[\w+/=-]{30,}`)
	l.of("brevo-key", "xkeysib-", hex+`{64}-`+alnum+`{16}`)
	l.of("discord-webhook", "discord.com/api/webhooks/", `\d+/(`+word+`{60,})`)
	l.token("doppler-token", "dp.pt. dp.ct. dp.sa.", alnum, 40)
	l.of("doppler-token", "dp.st.", `(?:`+word+`+\.)?`+alnum+`{40,}`)
	l.token("duffel-token", "duffel_test_ duffel_live_", `[\w=-]`, 43)
	l.of("dynatrace-token", "dt0c01.", alnum+`{24}\.`+alnum+`{64}`)
	l.token("easypost-key", "EZAK EZTK", alnum, 54)
	l.of("facebook-token", "EAAM EAAC", alnum+`{100,}`)
	for _, digits := range []int{15, 16} {
		l.around("facebook-token", "|", digits, `\d{15,16}\|`+word+`{27,40}`)
	}
	l.token("figma-token", "figd_", word, 40)
	l.of("flutterwave-key", "FLWSECK_TEST- FLWPUBK_TEST- FLWSECK-", alnum+`{12,}(?:-X)?`)
	l.token("frameio-token", "fio-u-", `[\w=-]`, 64)
	l.of("grafana-token", "eyJrIjoi", alnum+`{70,}=*`)
	l.of("grafana-token", "glc_", base64+`{32,}=*`)
	l.of("grafana-token", "glsa_", alnum+`{32}_`+hex+`{8}`)
	l.of("infracost-key", "ico-", alnum+`{32}\b`)
	l.token("intra42-client-secret", "s-s4t2ud- s-s4t2af-", hex, 64)
	l.of("json-web-token", "eyJ", word+`{8,}(?:\.eyJ`+word+`*(?:\.`+word+`*)?|…)`)
	l.of("json-web-token", "ey", alnum+`{17,}\.ey[\w/-]{17,}\.[\w/-]*`)
	l.of("json-web-token", "ZXlK", `[\w+/-]{48,}=*`) // one that was put in base64 again
	l.token("linear-key", "lin_api_", alnum, 40)
	l.around("maxmind-key", "_mmk", 36, alnum+`{6}_`+alnum+`{29}_mmk`)
	l.token("notion-token", "ntn_", alnum, 40)
	l.of("postman-key", "PMAK-", hex+`{24}-`+hex+`{34}`)
	l.token("prefect-key", "pnu_ pnb_", alnum, 36)
	l.token("readme-key", "rdme_", alnum, 70)
	l.of("sendgrid-key", "SG.", word+`{20,}\.`+word+`{20,}|[\w=.-]{66}`)
	l.of("sentry-token", "sntrys_", `[\w+/=]{60,}`)
	l.token("sentry-token", "sntryu_", hex, 64)
	l.token("settlemint-token", "sm_aat_ sm_pat_ sm_sat_", alnum, 16)
	l.token("shippo-token", "shippo_live_ shippo_test_", hex, 40)
	l.token("shopify-token", "shpat_ shpca_ shppa_ shpss_", hex, 32)
	l.token("slack-token", "xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xoxe.xoxb- xoxe.xoxp-", word, 8)
	l.of("slack-token", "xapp-", `\d-`+word+`{5,}`)
	l.of("slack-webhook", "hooks.slack.com/", `(?:services|workflows|triggers)/([\w+/]{20,})`)
	l.token("square-token", "sq0atp- sq0csp-", word, 22)
	l.of("square-token", "EAAA", word+`{22,60}`)
	l.token("stripe-key", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_", alnum, 10)
	l.token("stripe-key", "whsec_", alnum, 24)
	l.of("teams-webhook", ".webhook.office.com/webhookb2/", `[\w@-]+/IncomingWebhook/(`+alnum+`{32}/`+word+`{36})`)
	for _, digit := range "0123456789abcdefABCDEF" {
		l.of("twilio-key", "SK"+string(digit), hex+`{31}\b`)
	}
}
