package model

import (
	"github.com/belay-engine/belay/pkg/node"
	"github.com/belay-engine/belay/pkg/nodes/ai/model/dialect"
)

func ollama() chatModel {
	return chatModel{
		kind: "lmChatOllama", name: "Ollama Chat Model", versions: []float64{1},
		doc:        "A model on an Ollama server, through its own chat API.",
		provider:   provider{"ollama", "ollamaApi", withBearer("baseUrl", "http://localhost:11434")},
		parameters: []node.Parameter{modelParameter("llama3.2")},
		options: []option{
			{"options.format", "format", textUnless("default"), "`json` makes the model answer in JSON."},
			{"options.think", "think", flag, "Whether the model thinks before it answers."},
			{"options.keepAlive", "keep_alive", text, "How long the model stays loaded."},
			temperature("options.temperature"), topK("options.top_k"), topP("options.top_p"),
			frequencyPenalty("options.frequencyPenalty", "options.frequency_penalty"), presencePenalty("options.presencePenalty", "options.presence_penalty"),
			{"options.repeatPenalty", "options.repeat_penalty", number, "Makes repeats less likely."},
			{"options.penalizeNewline", "options.penalize_newline", flag, "Whether line breaks count as repeats."},
			{"options.numPredict", "options.num_predict", number, "The most tokens in an answer."},
			{"options.numCtx", "options.num_ctx", number, "The size of the context, in tokens."},
			{"options.numBatch", "options.num_batch", number, "The size of a batch of the prompt."},
			{"options.numThread", "options.num_thread", number, "How many threads the server uses."},
			{"options.numGpu", "options.num_gpu", number, "How many layers go to the GPUs."},
			{"options.mainGpu", "options.main_gpu", number, "Which GPU is the main one."},
			{"options.lowVram", "options.low_vram", flag, "Saves the GPU's memory."},
			{"options.useMLock", "options.use_mlock", flag, "Keeps the model from being swapped out."},
			{"options.useMMap", "options.use_mmap", flag, "Maps the model's file into memory."},
			{"options.vocabOnly", "options.vocab_only", flag, "Loads only the vocabulary."},
		},
		prepare: func(_ *node.Context, t *turn) { t.Dialect, t.path = dialect.Ollama{}, "/api/chat" },
	}
}
