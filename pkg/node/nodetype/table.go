package nodetype

import "github.com/belay-engine/belay/pkg/model/workflow"

// The packages that come with n8n.
const (
	Base = "n8n-nodes-base."
	AI   = "@n8n/n8n-nodes-langchain."
)

// row is what is known of one type.
type row struct {
	traits Trait
	// operation is the default, which an export leaves out.
	operation string
	// outputs counts the outputs, or gives 0 if only the wires tell. A type that has none has one output.
	outputs func(*workflow.Node) int
}

// Traits that often come together.
const (
	sql       = Database | Store | TakesBatch
	transform = Computes | TakesBatch
)

var messenger = row{traits: Messenger, operation: "send"}

var table = map[string]row{
	// Triggers. Any type whose name ends in "Trigger" is one, even without a row.
	Base + "cron":                   {traits: Trigger | ActsOnExecution | Clock},
	Base + "emailReadImap":          {traits: Trigger},
	Base + "errorTrigger":           {traits: Trigger | ActsOnExecution | Attended},
	Base + "evaluationTrigger":      {traits: Trigger | ActsOnExecution | Attended},
	Base + "executeWorkflowTrigger": {traits: Trigger | ActsOnExecution | Attended},
	Base + "interval":               {traits: Trigger | ActsOnExecution | Clock},
	Base + "manualTrigger":          {traits: Trigger | ActsOnExecution | Attended},
	Base + "n8nTrigger":             {traits: Trigger | ActsOnExecution},
	Base + "scheduleTrigger":        {traits: Trigger | ActsOnExecution | Clock},
	Base + "start":                  {traits: Trigger | ActsOnExecution | Attended},
	Base + "webhook":                {traits: Trigger | ActsOnExecution | KeepsCredential, outputs: byWires},
	Base + "workflowTrigger":        {traits: Trigger | ActsOnExecution},
	AI + "chatTrigger":              {traits: Trigger | AnswersCaller},
	AI + "manualChatTrigger":        {traits: Trigger | AnswersCaller},
	AI + "mcpTrigger":               {traits: Trigger | AnswersCaller},

	// The course of an execution.
	Base + "evaluation":       {traits: ActsOnExecution, outputs: byWires},
	Base + "executeWorkflow":  {traits: ActsOnExecution | Gathers},
	Base + "executionData":    {traits: ActsOnExecution},
	Base + "filter":           {traits: Condition | Computes},
	Base + "form":             {traits: WaitsForPerson},
	Base + "if":               {traits: Condition | Computes, outputs: always(2)},
	Base + "merge":            {traits: transform},
	Base + "respondToWebhook": {traits: ActsOnExecution | KeepsCredential, outputs: byWires},
	Base + "splitInBatches":   {traits: ActsOnExecution | Splits, outputs: loopOutputs},
	Base + "stopAndError":     {traits: ActsOnExecution},
	Base + "switch":           {traits: Condition | Computes, outputs: switchOutputs},
	Base + "wait":             {traits: ActsOnExecution | KeepsCredential | Clock},

	// Scripts. Whether a Code node takes a batch depends on its mode.
	Base + "aiTransform":  {traits: transform},
	Base + "code":         {traits: Script | Calls},
	Base + "function":     {traits: Script | Calls | TakesBatch | Gathers},
	Base + "functionItem": {traits: Script | Calls},

	// Data and files. Remove Duplicates does more than compute, as it may remember what it has seen.
	Base + "aggregate":        {traits: transform | Gathers},
	Base + "compareDatasets":  {traits: transform, outputs: always(4)},
	Base + "compression":      {traits: Computes | ReadsFile},
	Base + "convertToFile":    {traits: transform | Gathers},
	Base + "crypto":           {traits: Computes | KeepsCredential},
	Base + "dateTime":         {traits: Computes},
	Base + "editImage":        {traits: Computes},
	Base + "extractFromFile":  {traits: Computes | ReadsFile, operation: "csv"},
	Base + "html":             {traits: transform},
	Base + "itemLists":        {traits: transform | Gathers, operation: "splitOutItems"},
	Base + "jwt":              {traits: Computes | KeepsCredential},
	Base + "limit":            {traits: transform},
	Base + "markdown":         {traits: Computes},
	Base + "moveBinaryData":   {traits: ReadsFile},
	Base + "readPDF":          {traits: Computes},
	Base + "removeDuplicates": {traits: TakesBatch, outputs: byWires},
	Base + "set":              {traits: Computes},
	Base + "sort":             {traits: transform},
	Base + "splitOut":         {traits: Splits},
	Base + "spreadsheetFile":  {traits: transform | ReadsFile, operation: "fromFile"},
	Base + "summarize":        {traits: transform | Gathers},
	Base + "totp":             {traits: Computes | KeepsCredential},
	Base + "xml":              {traits: Computes},

	// Calls to any address.
	Base + "httpRequest":   {traits: Calls},
	Base + "rssFeedRead":   {traits: Calls | Fetches | Splits},
	AI + "toolHttpRequest": {traits: Calls},
	AI + "mcpClientTool":   {traits: Calls},

	// Databases.
	Base + "crateDb":        {traits: sql},
	Base + "googleBigQuery": {traits: sql},
	Base + "microsoftSql":   {traits: sql, operation: "insert"},
	Base + "mySql":          {traits: sql, operation: "insert"},
	Base + "oracleDatabase": {traits: sql},
	Base + "postgres":       {traits: sql, operation: "insert"},
	Base + "questDb":        {traits: sql},
	Base + "snowflake":      {traits: sql},
	Base + "timescaleDb":    {traits: sql},

	// Other stores.
	Base + "airtable":       {traits: Store | TakesBatch},
	Base + "awsDynamoDb":    {traits: Store},
	Base + "awsS3":          {traits: Store},
	Base + "baserow":        {traits: Store},
	Base + "elasticsearch":  {traits: Store | TakesBatch},
	Base + "ftp":            {traits: Store},
	Base + "googleDrive":    {traits: Store},
	Base + "googleSheets":   {traits: Store | TakesBatch, operation: "read"},
	Base + "microsoftExcel": {traits: Store | TakesBatch},
	Base + "mongoDb":        {traits: Store | TakesBatch},
	Base + "nocoDb":         {traits: Store | TakesBatch},
	Base + "redis":          {traits: Store},
	Base + "s3":             {traits: Store},
	Base + "supabase":       {traits: Store | TakesBatch},

	// Messengers. Discord's first version has its address in a parameter, and no credential.
	Base + "awsSes":         messenger,
	Base + "discord":        {traits: Messenger | Calls, operation: "send"},
	Base + "emailSend":      messenger,
	Base + "gmail":          messenger,
	Base + "mailgun":        messenger,
	Base + "mattermost":     messenger,
	Base + "microsoftTeams": messenger,
	Base + "pagerDuty":      messenger,
	Base + "pushover":       messenger,
	Base + "sendGrid":       messenger,
	Base + "slack":          messenger,
	Base + "telegram":       messenger,
	Base + "twilio":         messenger,

	// Other services that take their items together.
	Base + "amqp":                         {traits: TakesBatch},
	Base + "coda":                         {traits: TakesBatch},
	Base + "dataTable":                    {traits: TakesBatch, outputs: byWires},
	Base + "debugHelper":                  {traits: TakesBatch},
	Base + "executeCommand":               {traits: TakesBatch},
	Base + "googleFirebaseCloudFirestore": {traits: TakesBatch},
	Base + "kafka":                        {traits: TakesBatch},
	Base + "mqtt":                         {traits: TakesBatch},
	Base + "n8nTrainingCustomerDatastore": {traits: TakesBatch},
	Base + "postHog":                      {traits: TakesBatch},
	Base + "rabbitmq":                     {traits: TakesBatch},
	Base + "stackby":                      {traits: TakesBatch},

	// AI.
	AI + "alibabaCloud":       {traits: HasToolForm},
	AI + "anthropic":          {traits: HasToolForm},
	AI + "googleGemini":       {traits: HasToolForm},
	AI + "minimax":            {traits: HasToolForm},
	AI + "moonshot":           {traits: HasToolForm},
	AI + "ollama":             {traits: HasToolForm},
	AI + "chainSummarization": {traits: TakesBatch},
	AI + "chat":               {traits: WaitsForPerson},
	AI + "code":               {traits: TakesBatch, outputs: byWires},
	AI + "guardrails":         {outputs: guardrailsOutputs},
	AI + "memoryManager":      {traits: TakesBatch},
	AI + "sentimentAnalysis":  {outputs: sentimentOutputs},
	AI + "textClassifier":     {outputs: classifierOutputs},
}
