/* What is known of providers, whoever the user is. */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/str.h"
#include "run/agent/opencode/providers.h"

#include <string.h>

#define AWS_REGION "${region|AWS_REGION=us-east-1}"
#define AZURE_RESOURCE "${resourceName|accountId|AZURE_RESOURCE_NAME}"
#define VERTEX_LOCATION "location|GOOGLE_VERTEX_LOCATION|GOOGLE_CLOUD_LOCATION|VERTEX_LOCATION"
#define VERTEX_URLS                                                                                \
    "https://aiplatform.googleapis.com https://oauth2.googleapis.com "                             \
    "https://${" VERTEX_LOCATION "=us-central1}-aiplatform.googleapis.com "                        \
    "https://aiplatform.${" VERTEX_LOCATION "}.rep.googleapis.com"

/*
 * Each field is a list of words. The list of models has no URL for most of these, whose libraries
 * know their own, and a new installation has no such list.
 */
static const struct {
    const char *id;
    const char *env;
    const char *urls;
    const char *oauth;
} BUILT_IN[] = {
    {"anthropic", "ANTHROPIC_API_KEY", "${ANTHROPIC_BASE_URL=https://api.anthropic.com}", ""},
    {"openai", "OPENAI_API_KEY", "${OPENAI_BASE_URL=https://api.openai.com}",
     "https://auth.openai.com https://chatgpt.com"},
    {"google", "GOOGLE_GENERATIVE_AI_API_KEY GEMINI_API_KEY GOOGLE_API_KEY",
     "https://generativelanguage.googleapis.com", ""},
    {"openrouter", "OPENROUTER_API_KEY", "https://openrouter.ai", ""},
    {"opencode", "OPENCODE_API_KEY", "https://opencode.ai", ""},
    {"opencode-go", "OPENCODE_API_KEY", "https://opencode.ai", ""},
    {"amazon-bedrock", "AWS_BEARER_TOKEN_BEDROCK AWS_ACCESS_KEY_ID AWS_PROFILE",
     "https://bedrock-runtime." AWS_REGION ".amazonaws.com "
     "https://bedrock-mantle." AWS_REGION ".api.aws",
     ""},
    {"azure", "AZURE_API_KEY",
     "https://" AZURE_RESOURCE ".openai.azure.com "
     "https://" AZURE_RESOURCE ".services.ai.azure.com",
     ""},
    {"azure-cognitive-services", "AZURE_COGNITIVE_SERVICES_API_KEY",
     "https://${AZURE_COGNITIVE_SERVICES_RESOURCE_NAME}.cognitiveservices.azure.com", ""},
    {"cerebras", "CEREBRAS_API_KEY", "https://api.cerebras.ai", ""},
    {"cloudflare-ai-gateway", "CLOUDFLARE_API_TOKEN", "https://gateway.ai.cloudflare.com", ""},
    {"cohere", "COHERE_API_KEY", "https://api.cohere.com", ""},
    {"deepinfra", "DEEPINFRA_API_KEY", "https://api.deepinfra.com", ""},
    {"deepseek", "DEEPSEEK_API_KEY", "https://api.deepseek.com", ""},
    {"fireworks-ai", "FIREWORKS_API_KEY", "https://api.fireworks.ai", ""},
    {"github-copilot", "GITHUB_TOKEN", "https://api.githubcopilot.com",
     "https://copilot-api.${enterpriseUrl}"},
    {"gitlab", "GITLAB_TOKEN", "${GITLAB_INSTANCE_URL=https://gitlab.com} https://cloud.gitlab.com",
     ""},
    {"google-vertex", "GOOGLE_APPLICATION_CREDENTIALS", VERTEX_URLS, ""},
    {"google-vertex-anthropic", "GOOGLE_APPLICATION_CREDENTIALS", VERTEX_URLS, ""},
    {"groq", "GROQ_API_KEY", "https://api.groq.com", ""},
    {"huggingface", "HF_TOKEN", "https://router.huggingface.co", ""},
    {"lmstudio", "LMSTUDIO_API_KEY", "http://127.0.0.1:1234", ""},
    {"mistral", "MISTRAL_API_KEY", "https://api.mistral.ai", ""},
    {"moonshotai", "MOONSHOT_API_KEY", "https://api.moonshot.ai", ""},
    {"ollama-cloud", "OLLAMA_API_KEY", "https://ollama.com", ""},
    {"perplexity", "PERPLEXITY_API_KEY", "https://api.perplexity.ai", ""},
    {"togetherai", "TOGETHER_API_KEY", "https://api.together.xyz", ""},
    {"venice", "VENICE_API_KEY", "https://api.venice.ai", ""},
    {"vercel", "AI_GATEWAY_API_KEY", "https://ai-gateway.vercel.sh", ""},
    {"xai", "XAI_API_KEY", "https://api.x.ai", ""},
    {"zai", "ZHIPU_API_KEY", "https://api.z.ai", ""},
    {"zai-coding-plan", "ZHIPU_API_KEY", "https://api.z.ai", ""},
};

static const char *const COMMON_VARIABLES[] = {
    "AWS_ACCESS_KEY_ID", "AWS_PROFILE",  "CLOUDFLARE_API_TOKEN",
    "GITHUB_TOKEN",      "GITLAB_TOKEN", "GOOGLE_APPLICATION_CREDENTIALS",
    "HF_TOKEN",
};

static json_t *words_of(const char *text)
{
    json_t *words = allocated(json_array());

    for (size_t length; (length = strcspn(text, " ")) > 0; text += length + (text[length] == ' '))
        json_array_append_new(words, json_stringn(text, length));
    return words;
}

json_t *catalog_built_in(void)
{
    json_t *catalog = allocated(json_object());

    for (size_t i = 0; i < LENGTH(BUILT_IN); i++)
        json_object_set_new(catalog, BUILT_IN[i].id,
                            json_pack("{so so so}", "env", words_of(BUILT_IN[i].env), "urls",
                                      words_of(BUILT_IN[i].urls), "oauth",
                                      words_of(BUILT_IN[i].oauth)));
    return catalog;
}

void catalog_add_cached(json_t *catalog)
{
    AUTO_FREE char *path = user_path(USER_CACHE, "opencode/models.json");
    AUTO_JSON json_t *list = path ? json_load_file(path, 0, NULL) : NULL;

    JSON_EACH_KEY (id, list) {
        const json_t *entry = json_object_get(list, id);
        if (!json_object_get(catalog, id))
            json_object_set_new(catalog, id,
                                json_pack("{sO* s[O*]}", "env", json_object_get(entry, "env"),
                                          "urls", json_object_get(entry, "api")));
    }
}

bool catalog_is_common_variable(const char *name)
{
    return IS_ONE_OF(name, COMMON_VARIABLES);
}
