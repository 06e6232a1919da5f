package rig

import (
	"fmt"
	"runtime"
	"strings"
)

// A client is the exact version of one client's npm package, and the way to point it at the mock.
type client struct {
	command, pkg, version string
	executable            string // under node_modules
	// setUp writes the settings and adds the variables with which the client uses the
	// mock at Home.URL, asks no questions, and looks for no updates.
	setUp func(*Home)
}

// pinnedClients returns the clients that the tests run.
func pinnedClients() []client {
	linux := "linux-" + map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]
	return []client{
		{"claude", "@anthropic-ai/claude-code", "2.1.328", "@anthropic-ai/claude-code-" + linux + "/claude", setUpClaude},
		{"codex", "@openai/codex", "0.177.3", ".bin/codex", setUpCodex},
		{"gemini", "@google/gemini-cli", "0.72.0", ".bin/gemini", setUpGemini},
		{"copilot", "@github/copilot", "1.0.102", "@github/copilot-" + linux + "/copilot", setUpCopilot},
		{"pi", "@earendil-works/pi-coding-agent", "1.10.0", ".bin/pi", setUpPi},
		{"qwen", "@qwen-code/qwen-code", "0.24.4", ".bin/qwen", setUpQwen},
		{"opencode", "opencode-" + linux, "1.19.5", "opencode-" + linux + "/bin/opencode", setUpOpencode("opencode")},
		{"kilo", "@kilocode/cli-" + linux, "7.7.9", "@kilocode/cli-" + linux + "/bin/kilo", setUpOpencode("kilo")},
		{"goose", "@aaif/goose-binary-" + linux, "1.52.0", "@aaif/goose-binary-" + linux + "/bin/goose", setUpGoose},
	}
}

func setUpClaude(h *Home) {
	h.Env = append(h.Env, "ANTHROPIC_BASE_URL="+h.URL, "ANTHROPIC_API_KEY="+Key, "CLAUDE_CODE_TMPDIR="+h.temp,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1")
}

func setUpCodex(h *Home) {
	h.WriteFile(".codex/config.toml", fmt.Sprintf(codexConfig, h.URL))
	h.WriteFile(".codex/auth.json", `{"OPENAI_API_KEY":"`+Key+`"}`)
}

func setUpGemini(h *Home) {
	h.Env = append(h.Env, "GOOGLE_GEMINI_BASE_URL="+h.URL, "GEMINI_API_KEY="+Key,
		"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true")
	h.WriteFile(".gemini/settings.json", geminiSettings)
}

func setUpCopilot(h *Home) {
	h.Env = append(h.Env, "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false", "COPILOT_MODEL=mock-model",
		"COPILOT_PROVIDER_TYPE=openai", "COPILOT_PROVIDER_BASE_URL="+h.URL+"/v1", "COPILOT_PROVIDER_API_KEY="+Key)
	h.WriteFile(".copilot/config.json", "{}\n")
}

func setUpPi(h *Home) {
	h.Env = append(h.Env, "PI_OFFLINE=1")
	h.WriteFile(".pi/agent/settings.json", `{"defaultProvider": "mock", "defaultModel": "mock-model"}`)
	h.WriteFile(".pi/agent/models.json", fmt.Sprintf(`{"providers": {"mock": {
  "baseUrl": "%s/v1", "api": "openai-completions", "apiKey": %q, "models": [{"id": "mock-model"}]
}}}`, h.URL, Key))
}

func setUpQwen(h *Home) {
	h.Env = append(h.Env, "OPENAI_BASE_URL="+h.URL+"/v1", "OPENAI_API_KEY="+Key, "OPENAI_MODEL=mock-model")
	h.WriteFile(".qwen/settings.json", `{
  // The client allows comments here.
  "security": {"auth": {"selectedType": "openai"}},
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false},
  "memory": {"enableManagedAutoMemory": false}
}
`)
}

// setUpOpencode returns the setUp of opencode or kilo, whose settings differ only in that name.
func setUpOpencode(name string) func(*Home) {
	return func(h *Home) {
		for _, feature := range []string{"AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"} {
			h.Env = append(h.Env, strings.ToUpper(name)+"_DISABLE_"+feature+"=1")
		}
		h.Env = append(h.Env, "KILO_TELEMETRY_LEVEL=off", "npm_config_offline=true")
		h.WriteFile(".config/"+name+"/"+name+".json", fmt.Sprintf(`{
  "model": "mock/mock-model",
  "permission": "allow",
  "snapshot": false,
  "provider": {"mock": {
    "npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": %q}, "models": {"mock-model": {}}
  }}
}`, h.URL, Key))
	}
}

func setUpGoose(h *Home) {
	h.Env = append(h.Env, "GOOSE_PROVIDER=openai", "GOOSE_MODEL=mock-model", "OPENAI_HOST="+h.URL, "OPENAI_API_KEY="+Key,
		"GOOSE_DISABLE_KEYRING=1", "GOOSE_MODE=auto", "GOOSE_TELEMETRY_OFF=1")
}

// codexConfig points Codex at the mock, whose URL fills the gap, and stops it from asking questions.
const codexConfig = `model_provider = "mock"
model = "gpt-5.5"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.mock]
name = "mock"
base_url = "%s/v1"
wire_api = "responses"
requires_openai_auth = true
`

// geminiSettings make Gemini CLI use an API key, and turn off its updates and statistics.
const geminiSettings = `{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "model": {"name": "gemini-2.5-pro"},
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}
`
