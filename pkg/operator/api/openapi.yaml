openapi: 3.0.3
info:
  title: Belay API
  version: "1"
  description: n8n's public API v1 for workflows, executions, credentials, variables and tags, with Belay's dead letters and replay. A request takes only what is described here.
servers:
  - url: /api/v1
security:
  - key: []
paths:
  /workflows:
    get:
      operationId: listWorkflows
      tags: [workflows]
      summary: List workflows, in the order of their ids
      parameters:
        - {$ref: '#/components/parameters/active'}
        - {$ref: '#/components/parameters/name'}
        - {$ref: '#/components/parameters/tags'}
        - {$ref: '#/components/parameters/excludePinnedData'}
        - {$ref: '#/components/parameters/offset'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/cursor'}
      responses:
        '200': {$ref: '#/components/responses/WorkflowPage'}
        default: {$ref: '#/components/responses/Refusal'}
    post:
      operationId: createWorkflow
      tags: [workflows]
      summary: Create an unpublished workflow under a new id
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Export'}}}
      responses:
        '200': {$ref: '#/components/responses/Workflow'}
        default: {$ref: '#/components/responses/Refusal'}
  /workflows/apply:
    post:
      operationId: applyWorkflows
      tags: [workflows]
      summary: Check a set of exports, then deploy them under their own ids
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ApplyRequest'}}}
      responses:
        '200': {$ref: '#/components/responses/Changes'}
        default: {$ref: '#/components/responses/Refusal'}
  /workflows/{id}:
    parameters:
      - {$ref: '#/components/parameters/id'}
    get:
      operationId: getWorkflow
      tags: [workflows]
      summary: Get a workflow
      parameters:
        - {$ref: '#/components/parameters/excludePinnedData'}
      responses:
        '200': {$ref: '#/components/responses/Workflow'}
        default: {$ref: '#/components/responses/Refusal'}
    put:
      operationId: updateWorkflow
      tags: [workflows]
      summary: Save a new version, which a published workflow serves at once. It needs name and settings too
      parameters:
        - {name: publishIfActive, in: query, description: "With false, the published version stays the one that runs.", schema: {type: boolean, default: true}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Export'}}}
      responses:
        '200': {$ref: '#/components/responses/Workflow'}
        default: {$ref: '#/components/responses/Refusal'}
    delete:
      operationId: deleteWorkflow
      tags: [workflows]
      summary: Delete a workflow with its ended executions, and make dead letters of its waiting ones
      responses:
        '200': {$ref: '#/components/responses/Workflow'}
        default: {$ref: '#/components/responses/Refusal'}
  /workflows/{id}/publish:
    parameters:
      - {$ref: '#/components/parameters/id'}
    post:
      operationId: publishWorkflow
      tags: [workflows]
      summary: Publish the latest version, or the given one
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/PublishRequest'}}}
      responses:
        '200': {$ref: '#/components/responses/Workflow'}
        default: {$ref: '#/components/responses/Refusal'}
  /workflows/{id}/activate:
    parameters:
      - {$ref: '#/components/parameters/id'}
    post:
      operationId: activateWorkflow
      tags: [workflows]
      summary: The same as publish
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/PublishRequest'}}}
      responses:
        '200': {$ref: '#/components/responses/Workflow'}
        default: {$ref: '#/components/responses/Refusal'}
  /workflows/{id}/unpublish:
    parameters:
      - {$ref: '#/components/parameters/id'}
    post:
      operationId: unpublishWorkflow
      tags: [workflows]
      summary: Turn a workflow's triggers off
      responses:
        '200': {$ref: '#/components/responses/Workflow'}
        default: {$ref: '#/components/responses/Refusal'}
  /workflows/{id}/deactivate:
    parameters:
      - {$ref: '#/components/parameters/id'}
    post:
      operationId: deactivateWorkflow
      tags: [workflows]
      summary: The same as unpublish
      responses:
        '200': {$ref: '#/components/responses/Workflow'}
        default: {$ref: '#/components/responses/Refusal'}
  /workflows/{id}/rollback:
    parameters:
      - {$ref: '#/components/parameters/id'}
    post:
      operationId: rollbackWorkflow
      tags: [workflows]
      summary: Publish the version that was published before the present one
      responses:
        '200': {$ref: '#/components/responses/Workflow'}
        default: {$ref: '#/components/responses/Refusal'}
  /workflows/{id}/versions:
    parameters:
      - {$ref: '#/components/parameters/id'}
    get:
      operationId: listVersions
      tags: [workflows]
      summary: List a workflow's versions, newest first
      parameters:
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/cursor'}
      responses:
        '200': {$ref: '#/components/responses/VersionPage'}
        default: {$ref: '#/components/responses/Refusal'}
  /workflows/{id}/versions/{versionId}:
    parameters:
      - {$ref: '#/components/parameters/id'}
      - {$ref: '#/components/parameters/version'}
    get:
      operationId: getVersion
      tags: [workflows]
      summary: Get a version with its content
      responses:
        '200': {$ref: '#/components/responses/Version'}
        default: {$ref: '#/components/responses/Refusal'}
  /workflows/{id}/{versionId}:
    parameters:
      - {$ref: '#/components/parameters/id'}
      - {$ref: '#/components/parameters/version'}
    get:
      operationId: getVersionByShortPath
      tags: [workflows]
      summary: The same as getVersion, at n8n's older path
      responses:
        '200': {$ref: '#/components/responses/Version'}
        default: {$ref: '#/components/responses/Refusal'}
  /workflows/{id}/history:
    parameters:
      - {$ref: '#/components/parameters/id'}
    get:
      operationId: listHistory
      tags: [workflows]
      summary: The same as listVersions, at n8n's path
      parameters:
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/cursor'}
      responses:
        '200': {$ref: '#/components/responses/VersionPage'}
        default: {$ref: '#/components/responses/Refusal'}
  /workflows/{id}/archive:
    parameters:
      - {$ref: '#/components/parameters/id'}
    post:
      operationId: archiveWorkflow
      tags: [workflows]
      summary: Unpublish a workflow, and keep it from being changed, published or called
      responses:
        '200': {$ref: '#/components/responses/Workflow'}
        default: {$ref: '#/components/responses/Refusal'}
  /workflows/{id}/unarchive:
    parameters:
      - {$ref: '#/components/parameters/id'}
    post:
      operationId: unarchiveWorkflow
      tags: [workflows]
      summary: Bring an archived workflow back, unpublished
      responses:
        '200': {$ref: '#/components/responses/Workflow'}
        default: {$ref: '#/components/responses/Refusal'}
  /workflows/{id}/tags:
    parameters:
      - {$ref: '#/components/parameters/id'}
    get:
      operationId: getWorkflowTags
      tags: [tags]
      summary: List a workflow's tags
      responses:
        '200': {$ref: '#/components/responses/Tags'}
        default: {$ref: '#/components/responses/Refusal'}
    put:
      operationId: tagWorkflow
      tags: [tags]
      summary: Replace a workflow's tags
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/TagChoice'}}}
      responses:
        '200': {$ref: '#/components/responses/Tags'}
        default: {$ref: '#/components/responses/Refusal'}
  /executions/{id}/tags:
    parameters:
      - {$ref: '#/components/parameters/number'}
    get:
      operationId: getExecutionTags
      tags: [tags]
      summary: List an execution's tags
      responses:
        '200': {$ref: '#/components/responses/Tags'}
        default: {$ref: '#/components/responses/Refusal'}
    put:
      operationId: tagExecution
      tags: [tags]
      summary: Replace an execution's tags
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/TagChoice'}}}
      responses:
        '200': {$ref: '#/components/responses/Tags'}
        default: {$ref: '#/components/responses/Refusal'}
  /tags:
    get:
      operationId: listTags
      tags: [tags]
      summary: List tags, in the order of their names
      parameters:
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/cursor'}
      responses:
        '200': {$ref: '#/components/responses/TagPage'}
        default: {$ref: '#/components/responses/Refusal'}
    post:
      operationId: createTag
      tags: [tags]
      summary: Create a tag
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Tag'}}}
      responses:
        '201': {$ref: '#/components/responses/Tag'}
        default: {$ref: '#/components/responses/Refusal'}
  /tags/{id}:
    parameters:
      - {$ref: '#/components/parameters/id'}
    get:
      operationId: getTag
      tags: [tags]
      summary: Get a tag
      responses:
        '200': {$ref: '#/components/responses/Tag'}
        default: {$ref: '#/components/responses/Refusal'}
    put:
      operationId: renameTag
      tags: [tags]
      summary: Rename a tag
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Tag'}}}
      responses:
        '200': {$ref: '#/components/responses/Tag'}
        default: {$ref: '#/components/responses/Refusal'}
    delete:
      operationId: deleteTag
      tags: [tags]
      summary: Delete a tag, and take it off all that had it
      responses:
        '200': {$ref: '#/components/responses/Tag'}
        default: {$ref: '#/components/responses/Refusal'}
  /executions:
    get:
      operationId: listExecutions
      tags: [executions]
      summary: List executions, newest first
      parameters:
        - {$ref: '#/components/parameters/workflowId'}
        - {$ref: '#/components/parameters/versionId'}
        - {$ref: '#/components/parameters/node'}
        - {$ref: '#/components/parameters/code'}
        - {$ref: '#/components/parameters/where'}
        - {$ref: '#/components/parameters/status'}
        - {$ref: '#/components/parameters/startedAfter'}
        - {$ref: '#/components/parameters/startedBefore'}
        - {$ref: '#/components/parameters/includeData'}
        - {$ref: '#/components/parameters/redactExecutionData'}
        - {$ref: '#/components/parameters/ignoreDataSizeLimit'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/cursor'}
      responses:
        '200': {$ref: '#/components/responses/ExecutionPage'}
        default: {$ref: '#/components/responses/Refusal'}
  /executions/stop:
    post:
      operationId: stopExecutions
      tags: [executions]
      summary: Stop many executions, and leave a dead letter for each
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/StopAllRequest'}}}
      responses:
        '200': {$ref: '#/components/responses/Stopped'}
        default: {$ref: '#/components/responses/Refusal'}
  /executions/erase:
    post:
      operationId: eraseExecutions
      tags: [executions]
      summary: Erase the executions that have a label, with all that came of them, from the stores' files
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/EraseRequest'}}}
      responses:
        '200':
          description: What was erased, or for a dry run would be.
          content: {application/json: {schema: {$ref: '#/components/schemas/Erased'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /executions/{id}:
    parameters:
      - {$ref: '#/components/parameters/number'}
    get:
      operationId: getExecution
      tags: [executions]
      summary: Get an execution
      parameters:
        - {$ref: '#/components/parameters/includeData'}
        - {$ref: '#/components/parameters/redactExecutionData'}
        - {$ref: '#/components/parameters/ignoreDataSizeLimit'}
      responses:
        '200': {$ref: '#/components/responses/Execution'}
        default: {$ref: '#/components/responses/Refusal'}
    delete:
      operationId: deleteExecution
      tags: [executions]
      summary: Erase an execution that is not running
      responses:
        '200': {$ref: '#/components/responses/DeletedExecution'}
        default: {$ref: '#/components/responses/Refusal'}
  /executions/{id}/stop:
    parameters:
      - {$ref: '#/components/parameters/number'}
    post:
      operationId: stopExecution
      tags: [executions]
      summary: Stop an execution and its sub-workflows
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/StopRequest'}}}
      responses:
        '200': {$ref: '#/components/responses/Execution'}
        default: {$ref: '#/components/responses/Refusal'}
  /executions/{id}/resume:
    parameters:
      - {$ref: '#/components/parameters/number'}
    post:
      operationId: resumeExecution
      tags: [executions]
      summary: Have an execution go on from the Wait node that it stands at
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/EndWaitRequest'}}}
      responses:
        '200':
          description: Success.
          content: {application/json: {schema: {$ref: '#/components/schemas/WaitEnded'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /executions/{id}/retry:
    parameters:
      - {$ref: '#/components/parameters/number'}
    post:
      operationId: retryExecution
      tags: [executions]
      summary: Replay an execution, and answer once the replay has ended or begun a long wait
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/ReplayRequest'}}}
      responses:
        '200':
          description: The replay's execution, whether it succeeded or not; for a dry run, what would happen.
          content:
            application/json:
              schema:
                oneOf:
                  - {$ref: '#/components/schemas/Execution'}
                  - {$ref: '#/components/schemas/Replay'}
        default: {$ref: '#/components/responses/Refusal'}
  /approvals:
    get:
      operationId: listApprovals
      tags: [approvals]
      summary: List the tools' calls that wait for an operator, those of the newest execution first
      description: A page holds all the calls of each of its executions, so it may pass the limit.
      parameters:
        - {$ref: '#/components/parameters/workflowId'}
        - {$ref: '#/components/parameters/versionId'}
        - {$ref: '#/components/parameters/where'}
        - {$ref: '#/components/parameters/since'}
        - {$ref: '#/components/parameters/until'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/cursor'}
      responses:
        '200':
          description: Success.
          content: {application/json: {schema: {$ref: '#/components/schemas/ApprovalPage'}}}
        default: {$ref: '#/components/responses/Refusal'}
  /approvals/{id}:
    parameters:
      - {$ref: '#/components/parameters/id'}
    get:
      operationId: getApproval
      tags: [approvals]
      summary: Read a call that waits for an operator
      responses:
        '200': {$ref: '#/components/responses/Approval'}
        default: {$ref: '#/components/responses/Refusal'}
  /approvals/{id}/approve:
    parameters:
      - {$ref: '#/components/parameters/id'}
    post:
      operationId: approveCall
      tags: [approvals]
      summary: Let the call be made
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/DecisionRequest'}}}
      responses:
        '200': {$ref: '#/components/responses/Approval'}
        default: {$ref: '#/components/responses/Refusal'}
  /approvals/{id}/decline:
    parameters:
      - {$ref: '#/components/parameters/id'}
    post:
      operationId: declineCall
      tags: [approvals]
      summary: Have the call fail without being made, and tell the model the reason
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/DecisionRequest'}}}
      responses:
        '200': {$ref: '#/components/responses/Approval'}
        default: {$ref: '#/components/responses/Refusal'}
  /dead-letters:
    get:
      operationId: listDeadLetters
      tags: [dead-letters]
      summary: List dead letters, the latest failure first
      parameters:
        - {$ref: '#/components/parameters/workflowId'}
        - {$ref: '#/components/parameters/versionId'}
        - {$ref: '#/components/parameters/node'}
        - {$ref: '#/components/parameters/code'}
        - {$ref: '#/components/parameters/where'}
        - {$ref: '#/components/parameters/since'}
        - {$ref: '#/components/parameters/until'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/cursor'}
      responses:
        '200': {$ref: '#/components/responses/DeadLetterPage'}
        default: {$ref: '#/components/responses/Refusal'}
  /dead-letters/groups:
    get:
      operationId: listGroups
      tags: [dead-letters]
      summary: List dead letters by cause, the largest group first
      parameters:
        - {$ref: '#/components/parameters/workflowId'}
        - {$ref: '#/components/parameters/versionId'}
        - {$ref: '#/components/parameters/node'}
        - {$ref: '#/components/parameters/code'}
        - {$ref: '#/components/parameters/where'}
        - {$ref: '#/components/parameters/since'}
        - {$ref: '#/components/parameters/until'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/cursor'}
      responses:
        '200': {$ref: '#/components/responses/GroupPage'}
        default: {$ref: '#/components/responses/Refusal'}
  /dead-letters/replay:
    post:
      operationId: replayDeadLetters
      tags: [dead-letters]
      summary: Replay many dead letters, the oldest failure first
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/ReplayAllRequest'}}}
      responses:
        '200':
          description: One Progress at the end or, to a caller that accepts JSON lines, a Progress on a line of its own for each letter.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Progress'}}
            application/x-ndjson: {}
        default: {$ref: '#/components/responses/Refusal'}
  /dead-letters/undo:
    post:
      operationId: undoDeadLetters
      tags: [dead-letters]
      summary: Undo the writes of many dead letters, the oldest failure first
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/ReplayAllRequest'}}}
      responses:
        '200':
          description: One Progress at the end or, to a caller that accepts JSON lines, a Progress on a line of its own for each letter.
          content:
            application/json: {schema: {$ref: '#/components/schemas/Progress'}}
            application/x-ndjson: {}
        default: {$ref: '#/components/responses/Refusal'}
  /dead-letters/discard:
    post:
      operationId: discardDeadLetters
      tags: [dead-letters]
      summary: Close many dead letters without a replay
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/DiscardRequest'}}}
      responses:
        '200': {$ref: '#/components/responses/Discarded'}
        default: {$ref: '#/components/responses/Refusal'}
  /dead-letters/{id}:
    parameters:
      - {$ref: '#/components/parameters/number'}
    get:
      operationId: getDeadLetter
      tags: [dead-letters]
      summary: Get a dead letter with all that it holds
      responses:
        '200': {$ref: '#/components/responses/DeadLetter'}
        default: {$ref: '#/components/responses/Refusal'}
    delete:
      operationId: discardDeadLetter
      tags: [dead-letters]
      summary: Close a dead letter without a replay
      responses:
        '200': {$ref: '#/components/responses/DeadLetter'}
        default: {$ref: '#/components/responses/Refusal'}
  /dead-letters/{id}/replay:
    parameters:
      - {$ref: '#/components/parameters/number'}
    post:
      operationId: replayDeadLetter
      tags: [dead-letters]
      summary: Start a replay of a dead letter
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/ReplayRequest'}}}
      responses:
        '200': {$ref: '#/components/responses/Replay'}
        default: {$ref: '#/components/responses/Refusal'}
  /dead-letters/{id}/undo:
    parameters:
      - {$ref: '#/components/parameters/number'}
    post:
      operationId: undoDeadLetter
      tags: [dead-letters]
      summary: Undo the writes of a dead letter, which stays open
      description: It takes no from or input. It needs confirm for a write with which an execution has succeeded, or that another has gone on from.
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/ReplayRequest'}}}
      responses:
        '200': {$ref: '#/components/responses/Replay'}
        default: {$ref: '#/components/responses/Refusal'}
  /dead-letters/{id}/settle:
    parameters:
      - {$ref: '#/components/parameters/number'}
    post:
      operationId: settleDeadLetter
      tags: [dead-letters]
      summary: Say whether writes in doubt took effect
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/SettleRequest'}}}
      responses:
        '200': {$ref: '#/components/responses/DeadLetter'}
        default: {$ref: '#/components/responses/Refusal'}
  /credentials:
    get:
      operationId: listCredentials
      tags: [credentials]
      summary: List credentials, without their data
      parameters:
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/cursor'}
      responses:
        '200': {$ref: '#/components/responses/CredentialPage'}
        default: {$ref: '#/components/responses/Refusal'}
    post:
      operationId: createCredential
      tags: [credentials]
      summary: Store a credential under a new id
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/NewCredential'}}}
      responses:
        '200': {$ref: '#/components/responses/Credential'}
        default: {$ref: '#/components/responses/Refusal'}
  /credentials/import:
    post:
      operationId: importCredentials
      tags: [credentials]
      summary: Check a list of credentials, then store them under their own ids
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ImportRequest'}}}
      responses:
        '200': {$ref: '#/components/responses/Changes'}
        default: {$ref: '#/components/responses/Refusal'}
  /credentials/rotate-key:
    post:
      operationId: rotateKey
      tags: [credentials]
      summary: Encrypt every credential, and all that is written from now on, with a fresh key
      responses:
        '200': {$ref: '#/components/responses/Rotated'}
        default: {$ref: '#/components/responses/Refusal'}
  /credentials/schema/{type}:
    parameters:
      - {$ref: '#/components/parameters/type'}
    get:
      operationId: getCredentialSchema
      tags: [credentials]
      summary: Describe the data of a credential type
      responses:
        '200': {$ref: '#/components/responses/CredentialSchema'}
        default: {$ref: '#/components/responses/Refusal'}
  /credentials/{id}:
    parameters:
      - {$ref: '#/components/parameters/id'}
    get:
      operationId: getCredential
      tags: [credentials]
      summary: Get a credential, without its data
      responses:
        '200': {$ref: '#/components/responses/Credential'}
        default: {$ref: '#/components/responses/Refusal'}
    patch:
      operationId: updateCredential
      tags: [credentials]
      summary: Change a credential
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/CredentialChange'}}}
      responses:
        '200': {$ref: '#/components/responses/Credential'}
        default: {$ref: '#/components/responses/Refusal'}
    delete:
      operationId: deleteCredential
      tags: [credentials]
      summary: Delete a credential
      responses:
        '200': {$ref: '#/components/responses/Credential'}
        default: {$ref: '#/components/responses/Refusal'}
  /keys:
    get:
      operationId: listKeys
      tags: [access]
      summary: List the named API keys
      parameters:
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/cursor'}
      responses:
        '200': {$ref: '#/components/responses/KeyPage'}
        default: {$ref: '#/components/responses/Refusal'}
    post:
      operationId: createKey
      tags: [access]
      summary: Create an API key, which only this answer shows
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/KeyRequest'}}}
      responses:
        '200': {$ref: '#/components/responses/Key'}
        default: {$ref: '#/components/responses/Refusal'}
  /keys/{id}:
    parameters:
      - {$ref: '#/components/parameters/id'}
    delete:
      operationId: revokeKey
      tags: [access]
      summary: Revoke the key of that name, and end its console sessions
      responses:
        '200': {$ref: '#/components/responses/Key'}
        default: {$ref: '#/components/responses/Refusal'}
  /audit:
    get:
      operationId: listAudit
      tags: [access]
      summary: List the audit log, the latest entry first
      parameters:
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/cursor'}
      responses:
        '200': {$ref: '#/components/responses/AuditPage'}
        default: {$ref: '#/components/responses/Refusal'}
  /backup:
    post:
      operationId: backUp
      tags: [access]
      summary: Take a backup, for `belay restore`
      description: The answer begins at once. If the backup then fails, its last part says why, and no restore accepts it.
      responses:
        '200':
          description: The backup.
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
        default: {$ref: '#/components/responses/Refusal'}
  /policies:
    get:
      operationId: getPolicies
      tags: [policies]
      summary: Get the policy file, with how its limits and breakers stand
      responses:
        '200': {$ref: '#/components/responses/Policies'}
        default: {$ref: '#/components/responses/Refusal'}
    put:
      operationId: savePolicies
      tags: [policies]
      summary: Replace the policy file
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/PoliciesRequest'}}}
      responses:
        '200': {$ref: '#/components/responses/Change'}
        default: {$ref: '#/components/responses/Refusal'}
  /pauses:
    get:
      operationId: listPauses
      tags: [policies]
      summary: List the pauses in force
      responses:
        '200': {$ref: '#/components/responses/PausePage'}
        default: {$ref: '#/components/responses/Refusal'}
  /pauses/{kind}/{target}:
    parameters:
      - {name: kind, in: path, required: true, schema: {type: string, enum: [workflow, host, credential, type]}}
      - {name: target, in: path, required: true, description: "A workflow's id, or a host, a credential or a type of node as a rule would name it.", schema: {type: string}}
    post:
      operationId: pause
      tags: [policies]
      summary: Pause a workflow, a host, a credential or a type of node
      requestBody:
        content: {application/json: {schema: {$ref: '#/components/schemas/PauseRequest'}}}
      responses:
        '200': {$ref: '#/components/responses/Pause'}
        default: {$ref: '#/components/responses/Refusal'}
    delete:
      operationId: resume
      tags: [policies]
      summary: Lift a pause
      parameters:
        - {name: rate, in: query, description: How fast the held executions go on., schema: {type: string, default: 100/s}}
      responses:
        '200': {$ref: '#/components/responses/Resumed'}
        default: {$ref: '#/components/responses/Refusal'}
  /variables:
    get:
      operationId: listVariables
      tags: [variables]
      summary: List variables
      parameters:
        - {name: state, in: query, description: Only those whose value is empty., schema: {type: string, enum: [empty]}}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/cursor'}
      responses:
        '200': {$ref: '#/components/responses/VariablePage'}
        default: {$ref: '#/components/responses/Refusal'}
    post:
      operationId: createVariable
      tags: [variables]
      summary: Create a variable
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Variable'}}}
      responses:
        '200': {$ref: '#/components/responses/Variable'}
        default: {$ref: '#/components/responses/Refusal'}
  /variables/{id}:
    parameters:
      - {$ref: '#/components/parameters/id'}
    put:
      operationId: updateVariable
      tags: [variables]
      summary: Replace a variable
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Variable'}}}
      responses:
        '200': {$ref: '#/components/responses/Variable'}
        default: {$ref: '#/components/responses/Refusal'}
    delete:
      operationId: deleteVariable
      tags: [variables]
      summary: Delete a variable
      responses:
        '200': {$ref: '#/components/responses/Variable'}
        default: {$ref: '#/components/responses/Refusal'}
  /openapi.yml:
    get:
      operationId: getDescription
      tags: [description]
      summary: Get this file
      responses:
        '200':
          description: The API's description.
          content: {application/yaml: {}}
        default: {$ref: '#/components/responses/Refusal'}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-N8N-API-KEY}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}}
    number: {name: id, in: path, required: true, schema: {type: string, pattern: '^[0-9]+$'}}
    version: {name: versionId, in: path, required: true, schema: {type: string}}
    type: {name: type, in: path, required: true, schema: {type: string}}
    limit: {name: limit, in: query, description: A page has at most 1000 rows., schema: {type: integer, minimum: 0, default: 100}}
    offset: {name: offset, in: query, description: How many rows to skip. A cursor takes its place., schema: {type: integer, minimum: 0, default: 0}}
    cursor: {name: cursor, in: query, allowEmptyValue: true, description: The previous page's nextCursor. Send the filters again., schema: {type: string}}
    active: {name: active, in: query, schema: {type: boolean}}
    tags: {name: tags, in: query, description: "Names with commas between them, all of which a workflow must have.", schema: {type: string}}
    excludePinnedData: {name: excludePinnedData, in: query, schema: {type: boolean}}
    name: {name: name, in: query, allowEmptyValue: true, description: Part of the name., schema: {type: string}}
    workflowId: {name: workflowId, in: query, schema: {type: string}}
    versionId: {name: versionId, in: query, schema: {type: string}}
    node: {name: node, in: query, description: The node that failed., schema: {type: string}}
    code: {name: code, in: query, description: The error code., schema: {type: string}}
    where: {name: where, in: query, schema: {$ref: '#/components/schemas/Where'}}
    since: {name: since, in: query, schema: {type: string, format: date-time}}
    until: {name: until, in: query, schema: {type: string, format: date-time}}
    startedAfter: {name: startedAfter, in: query, schema: {type: string, format: date-time}}
    startedBefore: {name: startedBefore, in: query, schema: {type: string, format: date-time}}
    redactExecutionData: {name: redactExecutionData, in: query, description: "With true, the answer holds no data. Secrets are masked either way.", schema: {type: boolean}}
    ignoreDataSizeLimit: {name: ignoreDataSizeLimit, in: query, description: Data is given whole either way., schema: {type: boolean}}
    includeData: {name: includeData, in: query, schema: {type: boolean}}
    status:
      name: status
      in: query
      description: Without it, running executions are left out. A queued execution is new. Belay has none that are crashed or unknown.
      schema: {type: string, enum: [running, waiting, success, error, canceled, crashed, new, unknown]}
  responses:
    Refusal:
      description: >-
        400 invalid request, 401 wrong key, 403 the key's role is not enough, 404 unknown id or path, 405 wrong method, 409 conflict or confirmation needed,
        413 body too large, 429 too many queued tasks, 503 a store is unavailable.
      content: {application/json: {schema: {$ref: '#/components/schemas/Refusal'}}}
    TagPage:
      description: A page of the list.
      content: {application/json: {schema: {$ref: '#/components/schemas/TagPage'}}}
    Tag:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/Tag'}}}
    Tags:
      description: Success.
      content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Tag'}}}}
    KeyPage:
      description: A page of the list.
      content: {application/json: {schema: {$ref: '#/components/schemas/KeyPage'}}}
    Key:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/Key'}}}
    AuditPage:
      description: A page of the list.
      content: {application/json: {schema: {$ref: '#/components/schemas/AuditPage'}}}
    Policies:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/Policies'}}}
    Change:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/Change'}}}
    PausePage:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/PausePage'}}}
    Pause:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/Pause'}}}
    Resumed:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/Resumed'}}}
    WorkflowPage:
      description: A page of the list.
      content: {application/json: {schema: {$ref: '#/components/schemas/WorkflowPage'}}}
    Workflow:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/Workflow'}}}
    Changes:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/Changes'}}}
    VersionPage:
      description: A page of the list.
      content: {application/json: {schema: {$ref: '#/components/schemas/VersionPage'}}}
    Version:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/Version'}}}
    ExecutionPage:
      description: A page of the list.
      content: {application/json: {schema: {$ref: '#/components/schemas/ExecutionPage'}}}
    Stopped:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/Stopped'}}}
    Execution:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/Execution'}}}
    DeletedExecution:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/DeletedExecution'}}}
    DeadLetterPage:
      description: A page of the list.
      content: {application/json: {schema: {$ref: '#/components/schemas/DeadLetterPage'}}}
    Approval:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/Approval'}}}
    GroupPage:
      description: A page of the list.
      content: {application/json: {schema: {$ref: '#/components/schemas/GroupPage'}}}
    Discarded:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/Discarded'}}}
    DeadLetter:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/DeadLetter'}}}
    Replay:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/Replay'}}}
    CredentialPage:
      description: A page of the list.
      content: {application/json: {schema: {$ref: '#/components/schemas/CredentialPage'}}}
    Credential:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/Credential'}}}
    Rotated:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/Rotated'}}}
    CredentialSchema:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/CredentialSchema'}}}
    VariablePage:
      description: A page of the list.
      content: {application/json: {schema: {$ref: '#/components/schemas/VariablePage'}}}
    Variable:
      description: Success.
      content: {application/json: {schema: {$ref: '#/components/schemas/Variable'}}}
  schemas:
    Id: {type: string, nullable: true, pattern: '^[0-9]+$', description: An execution's id.}
    Time: {type: string, nullable: true, format: date-time}
    Status: {type: string, enum: [new, running, waiting, success, error, canceled]}
    Refusal:
      type: object
      required: [message]
      properties:
        message: {type: string}
        replay: {$ref: '#/components/schemas/Replay'}
        problems: {type: array, items: {$ref: '#/components/schemas/Problem'}}
    Problem:
      type: object
      description: What is wrong with one element of the request's list.
      required: [index, message]
      properties:
        index: {type: integer}
        message: {type: string}
    WorkflowPage:
      type: object
      required: [data, nextCursor]
      properties:
        data: {type: array, items: {$ref: '#/components/schemas/Workflow'}}
        nextCursor: {type: string, nullable: true}
    VersionPage:
      type: object
      required: [data, nextCursor]
      properties:
        data: {type: array, items: {$ref: '#/components/schemas/Version'}}
        nextCursor: {type: string, nullable: true}
    ExecutionPage:
      type: object
      required: [data, nextCursor]
      properties:
        data: {type: array, items: {$ref: '#/components/schemas/Execution'}}
        nextCursor: {type: string, nullable: true}
    DeadLetterPage:
      type: object
      required: [data, nextCursor]
      properties:
        data: {type: array, items: {$ref: '#/components/schemas/DeadLetter'}}
        nextCursor: {type: string, nullable: true}
    GroupPage:
      type: object
      required: [data, nextCursor]
      properties:
        data: {type: array, items: {$ref: '#/components/schemas/Group'}}
        nextCursor: {type: string, nullable: true}
    CredentialPage:
      type: object
      required: [data, nextCursor]
      properties:
        data: {type: array, items: {$ref: '#/components/schemas/Credential'}}
        nextCursor: {type: string, nullable: true}
    VariablePage:
      type: object
      required: [data, nextCursor]
      properties:
        data: {type: array, items: {$ref: '#/components/schemas/Variable'}}
        nextCursor: {type: string, nullable: true}
    TagPage:
      type: object
      required: [data, nextCursor]
      properties:
        data: {type: array, items: {$ref: '#/components/schemas/Tag'}}
        nextCursor: {type: string, nullable: true}
    Tag:
      type: object
      required: [name]
      properties:
        id: {type: string}
        name: {type: string}
        createdAt: {$ref: '#/components/schemas/Time'}
        updatedAt: {$ref: '#/components/schemas/Time'}
    TagChoice: {type: array, items: {type: object, required: [id], properties: {id: {type: string}}}}
    Export:
      type: object
      description: A workflow as n8n exports it. Keys that Belay does not need are ignored.
      additionalProperties: true
      required: [nodes, connections]
      properties:
        name: {type: string}
        nodes: {type: array, items: {type: object}}
        connections: {type: object}
        settings: {type: object}
        pinData: {nullable: true}
        staticData: {nullable: true}
        description: {type: string, nullable: true}
    Workflow:
      type: object
      description: A workflow, with the content of its latest version.
      required: [id, name, description, active, activeVersionId, versionId, versionCounter, triggerCount, createdAt, updatedAt, nodes, connections, settings, staticData, activeVersion, isArchived, sourceWorkflowId, meta, nodeGroups, tags, shared]
      properties:
        id: {type: string}
        name: {type: string}
        description: {type: string, nullable: true}
        active: {type: boolean}
        activeVersionId: {type: string, nullable: true, description: "The published version."}
        versionId: {type: string, description: "The latest version."}
        versionCounter: {type: integer}
        triggerCount: {type: integer}
        createdAt: {$ref: '#/components/schemas/Time'}
        updatedAt: {$ref: '#/components/schemas/Time'}
        nodes: {type: array, items: {type: object}}
        connections: {type: object}
        settings: {type: object}
        staticData: {nullable: true}
        pinData: {nullable: true}
        activeVersion: {$ref: '#/components/schemas/Version'}
        isArchived: {type: boolean}
        sourceWorkflowId: {type: string, nullable: true}
        meta: {type: object, nullable: true}
        nodeGroups: {type: array, items: {type: object}, description: "Always empty."}
        tags: {type: array, items: {$ref: '#/components/schemas/Tag'}}
        shared: {type: array, items: {type: object}, description: "Always empty."}
    Version:
      type: object
      nullable: true
      required: [versionId, workflowId, createdAt, active]
      properties:
        versionId: {type: string}
        workflowId: {type: string}
        createdAt: {$ref: '#/components/schemas/Time'}
        updatedAt: {$ref: '#/components/schemas/Time'}
        authors: {type: string, description: "The name of the API key that saved it."}
        name: {type: string, nullable: true}
        description: {type: string, nullable: true}
        active: {type: boolean}
        nodeGroups: {type: array, items: {type: object}, description: "Always empty."}
        nodes: {type: array, items: {type: object}}
        connections: {type: object}
        settings: {type: object}
    PublishRequest:
      type: object
      properties:
        versionId: {type: string}
        name: {type: string, description: "Kept with the version, as is the description."}
        description: {type: string}
    ApplyRequest:
      type: object
      required: [workflows]
      properties:
        workflows: {type: array, items: {$ref: '#/components/schemas/Export'}}
        variables: {type: object, additionalProperties: {type: string}, description: "Set before any workflow changes. Their changes follow those of the workflows."}
        publish: {type: boolean, description: "Also publish the exports that say they are inactive."}
        dryRun: {type: boolean}
    Policies:
      type: object
      required: [source, rules]
      properties:
        source: {type: string, description: "Empty if no file is deployed."}
        rules: {type: array, items: {$ref: '#/components/schemas/Rule'}}
    Rule:
      type: object
      required: [name, line, match, settings, hosts]
      properties:
        name: {type: string}
        line: {type: integer}
        match: {type: object, description: "Patterns by workflow, node, type, credential and host.", additionalProperties: {type: array, items: {type: string}}}
        settings:
          type: array
          items: {type: object, required: [name, value], properties: {name: {type: string}, value: {type: string}}}
        rate:
          type: object
          required: [calls, perMs, used, waiting]
          properties:
            calls: {type: integer}
            perMs: {type: integer}
            used: {type: integer, description: "Calls in the latest period."}
            waiting: {type: integer, description: "Calls that wait for the limit."}
        concurrency: {type: object, required: [limit, inFlight], properties: {limit: {type: integer}, inFlight: {type: integer}}}
        executions:
          type: object
          description: Set if the rule bounds executions, or keeps a schedule's apart.
          required: [open, waiting, heldKeys, skippedTicks, lines]
          properties:
            open: {type: integer, description: "Executions that have their turn."}
            waiting: {type: integer}
            heldKeys: {type: integer, description: "Lines in which a dead letter holds a place."}
            skippedTicks: {type: integer}
            lines: {type: array, description: "At most 100: the held ones, and then the longest.", items: {$ref: '#/components/schemas/Line'}}
        hosts: {type: array, items: {$ref: '#/components/schemas/HostState'}}
    Line:
      type: object
      description: The executions of one key, or of a workflow or a schedule as a whole.
      required: [workflowId, workflowName, key, waiting, deadLetterId]
      properties:
        workflowId: {type: string}
        workflowName: {type: string}
        key: {type: string, description: "The key's values, each in quotes. Empty if the rule has no key."}
        waiting: {type: integer}
        deadLetterId: {$ref: '#/components/schemas/Id'}
    HostState:
      type: object
      description: A host whose breaker is not closed, or whose Retry-After still holds.
      required: [host, breaker, probeAt, retryAt]
      properties:
        host: {type: string}
        breaker: {type: string, enum: [closed, open, halfOpen]}
        probeAt: {$ref: '#/components/schemas/Time'}
        retryAt: {$ref: '#/components/schemas/Time'}
    PoliciesRequest:
      type: object
      required: [source]
      properties:
        source: {type: string, description: "The file's YAML. Empty removes it."}
        dryRun: {type: boolean}
    PauseRequest:
      type: object
      properties:
        reason: {type: string}
    PausePage:
      type: object
      required: [data, nextCursor]
      properties:
        data: {type: array, items: {$ref: '#/components/schemas/Pause'}}
        nextCursor: {type: string, nullable: true, description: "Always null."}
    Pause:
      type: object
      required: [kind, target, since]
      properties:
        kind: {type: string, enum: [workflow, host, credential, type]}
        target: {type: string}
        name: {type: string, description: "The workflow's name."}
        reason: {type: string}
        since: {$ref: '#/components/schemas/Time'}
    Resumed:
      type: object
      required: [kind, target, since, executions, rate, finishesAt]
      properties:
        kind: {type: string, enum: [workflow, host, credential, type]}
        target: {type: string}
        name: {type: string, description: "The workflow's name."}
        reason: {type: string}
        since: {$ref: '#/components/schemas/Time'}
        executions: {type: integer, description: "How many the pause held."}
        rate: {type: string}
        finishesAt: {$ref: '#/components/schemas/Time'}
    Changes:
      type: object
      required: [changes]
      properties:
        changes: {type: array, items: {$ref: '#/components/schemas/Change'}}
    Change:
      type: object
      required: [id, name, action]
      properties:
        id: {type: string}
        name: {type: string}
        action: {type: string, enum: [created, updated, published, unchanged, skipped]}
        published: {type: boolean}
        notes: {type: array, items: {type: string}}
        rules: {type: array, items: {$ref: '#/components/schemas/RuleChange'}, description: "For a policy file."}
    RuleChange:
      type: object
      required: [name, action, details]
      properties:
        name: {type: string}
        action: {type: string, enum: [added, changed, removed]}
        details: {type: array, items: {type: string}}
        lostBy:
          type: array
          description: The deployed workflows that the rule governed, and no longer does.
          items: {type: object, required: [id, name], properties: {id: {type: string}, name: {type: string}}}
    Execution:
      type: object
      description: The fields from data on are there if data was asked for and is kept.
      required: [id, finished, mode, status, retryOf, retrySuccessId, createdAt, startedAt, stoppedAt, deletedAt, waitTill, workflowId, workflowVersionId, workflowName, storedAt, originId, parentId, handlerId, handlerOf, handled, inDoubt]
      properties:
        id: {$ref: '#/components/schemas/Id'}
        finished: {type: boolean, description: "True only on success."}
        mode: {type: string, enum: [webhook, trigger, manual, error, integrated, retry]}
        status: {$ref: '#/components/schemas/Status'}
        retryOf: {$ref: '#/components/schemas/Id'}
        retrySuccessId: {$ref: '#/components/schemas/Id'}
        createdAt: {$ref: '#/components/schemas/Time'}
        startedAt: {$ref: '#/components/schemas/Time'}
        stoppedAt: {$ref: '#/components/schemas/Time'}
        deletedAt: {$ref: '#/components/schemas/Time'}
        waitTill: {$ref: '#/components/schemas/Time'}
        workflowId: {type: string}
        workflowVersionId: {type: string}
        workflowName: {type: string}
        storedAt: {type: string}
        tracingContext: {type: object, nullable: true, description: "The W3C trace context, under traceparent."}
        deduplicationKey: {type: string, nullable: true, description: "Always null."}
        usedPrivateCredentials: {type: boolean, description: "Always false."}
        originId: {$ref: '#/components/schemas/Id'}
        parentId: {$ref: '#/components/schemas/Id'}
        handlerId: {$ref: '#/components/schemas/Id'}
        handlerOf: {$ref: '#/components/schemas/Id'}
        handlerProblem: {type: string, description: "Why the error workflow could not run."}
        labels: {$ref: '#/components/schemas/Labels'}
        waitsFor:
          type: object
          description: Set while a new execution waits for its turn. It names an open execution, or else a dead letter.
          required: [rule, executionId, deadLetterId]
          properties:
            rule: {type: string}
            executionId: {$ref: '#/components/schemas/Id'}
            deadLetterId: {$ref: '#/components/schemas/Id'}
        awaitingApproval: {type: integer, description: "Its tools' calls that wait for an operator."}
        pausedBy: {type: string, description: "The pause that holds it: its kind, a space and its target."}
        handled: {type: integer, description: "Items that failed and went on through On Error."}
        inDoubt: {type: integer, description: "Writes that may or may not have taken effect."}
        undone: {type: integer, description: "Writes that were taken back."}
        notUndone: {type: integer, description: "Undos that failed."}
        node: {type: string}
        code: {type: string}
        message: {type: string}
        data: {$ref: '#/components/schemas/Data'}
        workflowData: {type: object}
        customData: {type: object}
        jsonSizeBytes: {type: integer}
        attempts: {type: array, items: {$ref: '#/components/schemas/Attempt'}}
        handledFailures: {type: array, items: {$ref: '#/components/schemas/HandledFailure'}}
        doubts: {type: array, items: {$ref: '#/components/schemas/Effect'}}
        calls: {type: array, items: {$ref: '#/components/schemas/Call'}}
        tokens: {$ref: '#/components/schemas/Tokens'}
        approvals: {type: array, items: {$ref: '#/components/schemas/Approval'}}
        undos: {type: array, items: {$ref: '#/components/schemas/Undo'}}
    DeletedExecution:
      type: object
      description: An Execution without data, whose id is a number as in n8n.
      additionalProperties: true
      required: [id]
      properties:
        id: {type: integer}
    Data:
      type: object
      required: [version, startData, resultData]
      properties:
        version: {type: integer}
        startData: {type: object}
        resultData: {$ref: '#/components/schemas/ResultData'}
    ResultData:
      type: object
      required: [runData]
      properties:
        error: {$ref: '#/components/schemas/Error'}
        lastNodeExecuted: {type: string}
        runData: {$ref: '#/components/schemas/RunData'}
    RunData:
      type: object
      description: Each node's runs, by its name.
      additionalProperties: {type: array, items: {$ref: '#/components/schemas/NodeRun'}}
    NodeRun:
      type: object
      required: [startTime, executionIndex, executionTime, executionStatus, source, hints]
      properties:
        startTime: {type: integer, description: "Milliseconds since the Unix epoch."}
        executionIndex: {type: integer}
        executionTime: {type: integer}
        executionStatus: {$ref: '#/components/schemas/Status'}
        source: {type: array, items: {$ref: '#/components/schemas/Source'}}
        hints: {type: array, items: {type: object, properties: {message: {type: string}}}, description: "Such as how many items a loop left."}
        data: {$ref: '#/components/schemas/Outputs'}
        error: {$ref: '#/components/schemas/Error'}
        logs: {type: array, items: {type: string}, description: "What the code printed."}
        subExecutions: {type: array, items: {$ref: '#/components/schemas/Id'}}
    Source:
      type: object
      nullable: true
      required: [previousNode, previousNodeOutput, previousNodeRun]
      properties:
        previousNode: {type: string}
        previousNodeOutput: {type: integer}
        previousNodeRun: {type: integer}
    Outputs:
      type: object
      required: [main]
      properties:
        main: {type: array, items: {type: array, items: {$ref: '#/components/schemas/Item'}}}
    Item:
      type: object
      required: [json]
      properties:
        json: {nullable: true}
        binary: {type: object, description: "Files by property, with base64 under data."}
        pairedItem: {nullable: true, description: "{item, input}, or a list of those."}
    Error:
      type: object
      description: A failure in n8n's form.
      additionalProperties: true
      required: [name, message, code, stack, node, timestamp]
      properties:
        name: {type: string}
        message: {type: string}
        code: {type: string}
        stack: {type: string}
        description: {type: string}
        httpCode: {type: string}
        node: {type: object}
        timestamp: {type: integer}
    Failure:
      type: object
      nullable: true
      required: [code, message]
      properties:
        code: {type: string}
        message: {type: string}
        description: {type: string}
        node: {type: string}
    Attempt:
      type: object
      description: A try that failed, or that succeeded after one had failed.
      required: [executionId, node, run, item, try, startedAt, stoppedAt, error, delayMs]
      properties:
        executionId: {$ref: '#/components/schemas/Id'}
        node: {type: string}
        run: {type: integer}
        item: {type: integer}
        subNode: {type: string, description: "The sub-node whose try it was."}
        try: {type: integer}
        startedAt: {$ref: '#/components/schemas/Time'}
        stoppedAt: {$ref: '#/components/schemas/Time'}
        error: {$ref: '#/components/schemas/Failure'}
        delayMs: {type: integer, nullable: true, description: "The wait before the next try, or null if none followed."}
    HandledFailure:
      type: object
      required: [node, run, items, tries, cause]
      properties:
        node: {type: string}
        run: {type: integer}
        items: {type: integer}
        tries: {type: integer}
        cause: {$ref: '#/components/schemas/Failure'}
        subNode: {type: string, description: "The sub-node whose failure that was."}
    Effect:
      type: object
      description: A write, as a replay or a dead letter lists it.
      required: [key, node, run, item, summary, repeatable]
      properties:
        key: {type: string, description: "Its idempotency key."}
        node: {type: string}
        run: {type: integer}
        item: {type: integer}
        subNode: {type: string, description: "The sub-node that made it for the node."}
        summary: {type: string}
        repeatable: {type: boolean, description: "A replay may send it again although nobody has settled it."}
        final: {type: boolean, description: "No replay sends it again, because a later write went ahead on its failure."}
        done: {type: boolean, nullable: true, description: "For a write in doubt that has been settled, whether it took effect."}
    Undo:
      type: object
      description: The taking back of what one item wrote in a node.
      required: [workflowName, node, run, item, key, summary, by, state]
      properties:
        workflowName: {type: string}
        node: {type: string}
        run: {type: integer}
        item: {type: integer}
        key: {type: string, description: "The write's idempotency key."}
        summary: {type: string}
        by: {type: string, description: "The node that starts the branch which takes it back."}
        state: {type: string, enum: [due, undone, failed, half done]}
        error: {$ref: '#/components/schemas/Failure'}
    Labels:
      type: object
      description: The values by which an execution can be found, by name.
      additionalProperties: {type: string}
    Where:
      type: string
      description: A label's name and its exact value.
      example: order=1234
    Call:
      type: object
      description: A model's turn, a tool's call or a memory's, once it has ended.
      required: [executionId, node, run, item, subNode, kind, startedAt, tookMs, input, output, error]
      properties:
        executionId: {$ref: '#/components/schemas/Id'}
        node: {type: string}
        run: {type: integer}
        item: {type: integer}
        subNode: {type: string, description: "The one that was called."}
        kind: {type: string, enum: [model, tool, memory]}
        within: {type: array, items: {type: string}, description: "The sub-nodes between the node and this one, such as an agent that is a tool."}
        tool: {type: string, description: "The name that the model used."}
        startedAt: {$ref: '#/components/schemas/Time'}
        tookMs: {type: integer, description: "It takes in all tries and waits."}
        input: {nullable: true, description: "A tool's arguments, or the messages that are new to a model. Past 64 KiB, the start of the JSON as a string."}
        output: {nullable: true, description: "A tool's items, or the model's message. It is cut short as the input is."}
        error: {$ref: '#/components/schemas/Failure'}
        provider: {type: string}
        model: {type: string}
        tokens: {$ref: '#/components/schemas/Tokens'}
        decision: {$ref: '#/components/schemas/Decision'}
    Tokens:
      type: object
      description: An execution counts its own turns, without those of its sub-workflows or from before a replay.
      required: [input, output]
      properties:
        input: {type: integer}
        output: {type: integer}
    Decision:
      type: object
      description: How a call that needed approval was answered.
      required: [state, rule, at]
      properties:
        state: {type: string, enum: [approved, declined, expired]}
        rule: {type: string}
        by: {type: string, description: "The name of the operator's key."}
        reason: {type: string}
        at: {$ref: '#/components/schemas/Time'}
    ApprovalPage:
      type: object
      required: [data, nextCursor]
      properties:
        data: {type: array, items: {$ref: '#/components/schemas/Approval'}}
        nextCursor: {type: string, nullable: true}
    Approval:
      type: object
      description: A tool's call that waits for an operator. The fields from approved on are there in the answer to a decision.
      required: [id, executionId, workflowId, workflowName, node, run, item, subNode, tool, arguments, rule, askedAt, expiresAt]
      properties:
        id: {type: string, description: "It stands for this call with these arguments, and for no other."}
        executionId: {$ref: '#/components/schemas/Id'}
        workflowId: {type: string}
        workflowName: {type: string}
        labels: {$ref: '#/components/schemas/Labels'}
        node: {type: string}
        run: {type: integer}
        item: {type: integer}
        subNode: {type: string, description: "The tool's node."}
        tool: {type: string, description: "The name that the model used."}
        arguments: {type: object, description: "All of them, with secrets masked."}
        rule: {type: string}
        askedAt: {$ref: '#/components/schemas/Time'}
        expiresAt: {$ref: '#/components/schemas/Time'}
        approved: {type: boolean}
        pending: {type: boolean, description: "No worker has answered yet. The first that does acts on it, unless the call has been answered by then."}
    DecisionRequest:
      type: object
      properties:
        reason: {type: string, description: "At most 300 bytes. The model is told that of a call which is declined."}
    EndWaitRequest:
      type: object
      properties:
        node: {type: string, description: "The Wait node that the execution must stand at."}
        query: {type: object, description: "The query of the call that the node waits for."}
        body: {description: "The body of that call."}
        reason: {type: string}
    WaitEnded:
      type: object
      required: [id, node, pending]
      properties:
        id: {$ref: '#/components/schemas/Id'}
        node: {type: string}
        pending: {type: boolean, description: "No worker has answered yet. The first that does ends the wait, unless it is over by then."}
    EraseRequest:
      type: object
      required: [where]
      properties:
        where: {$ref: '#/components/schemas/Where'}
        dryRun: {type: boolean}
    Erased:
      type: object
      required: [executions, deadLetters, stopped, inDoubt, notUndone, pending, remains]
      properties:
        executions: {type: integer}
        deadLetters: {type: integer}
        stopped: {type: integer, description: "How many of the executions were open."}
        inDoubt: {type: integer, description: "The writes in doubt that the dead letters held."}
        notUndone: {type: integer, description: "The writes whose undos the dead letters held as failed."}
        pending: {type: array, items: {type: string}, description: "The streams whose files may still hold the data, and that the schedulers will clean."}
        remains: {type: array, items: {type: string}, description: "A sentence for each copy in the stores that Belay does not or cannot remove."}
    StopRequest:
      type: object
      properties:
        deadLetter: {type: boolean}
        undo: {type: boolean, description: "Take back the writes that undo rules cover, before the end."}
    StopAllRequest:
      type: object
      required: [status]
      properties:
        status: {type: array, items: {type: string, enum: [running, waiting, queued, new]}, description: "Running includes queued."}
        workflowId: {type: string}
        versionId: {type: string}
        where: {$ref: '#/components/schemas/Where'}
        startedAfter: {$ref: '#/components/schemas/Time'}
        startedBefore: {$ref: '#/components/schemas/Time'}
        deadLetter: {type: boolean, description: "True unless given."}
        undo: {type: boolean, description: "Take back the writes that undo rules cover, before the end."}
        dryRun: {type: boolean}
    Stopped:
      type: object
      required: [stopped]
      properties:
        stopped: {type: integer}
    DeadLetter:
      type: object
      description: Its id is the first execution of its replay chain. The fields from failedItems on are there when one letter is read.
      required: [id, state, executionId, replayId, workflowId, workflowName, versionId, mode, status, node, code, message, failedAt, replays, kept, inDoubt, unsettled, handlerId]
      properties:
        id: {$ref: '#/components/schemas/Id'}
        state: {type: string, enum: [open, replaying, discarded], description: "While it is replaying, it cannot be settled or discarded."}
        executionId: {$ref: '#/components/schemas/Id'}
        replayId: {$ref: '#/components/schemas/Id'}
        workflowId: {type: string}
        workflowName: {type: string}
        versionId: {type: string}
        mode: {type: string}
        status: {$ref: '#/components/schemas/Status'}
        node: {type: string}
        code: {type: string}
        message: {type: string}
        failedAt: {$ref: '#/components/schemas/Time'}
        replays: {type: integer}
        kept: {type: integer, description: "Items whose failure the workflow handled, and that a replay does again."}
        inDoubt: {type: integer}
        undone: {type: integer, description: "Writes that were taken back."}
        notUndone: {type: integer, description: "Undos that failed."}
        unsettled: {type: integer, description: "Writes in doubt that an operator must settle."}
        handlerId: {$ref: '#/components/schemas/Id'}
        handlerProblem: {type: string}
        labels: {$ref: '#/components/schemas/Labels'}
        failedItems: {type: array, items: {$ref: '#/components/schemas/FailedItem'}}
        data: {$ref: '#/components/schemas/Data'}
        workflowData: {type: object}
        customData: {type: object}
        jsonSizeBytes: {type: integer}
        attempts: {type: array, items: {$ref: '#/components/schemas/Attempt'}}
        handledFailures: {type: array, items: {$ref: '#/components/schemas/HandledFailure'}}
        doubts: {type: array, items: {$ref: '#/components/schemas/Effect'}}
        calls: {type: array, items: {$ref: '#/components/schemas/Call'}}
        tokens: {$ref: '#/components/schemas/Tokens'}
        undos: {type: array, items: {$ref: '#/components/schemas/Undo'}}
    FailedItem:
      type: object
      required: [node, run, item, json, error]
      properties:
        node: {type: string}
        run: {type: integer}
        item: {type: integer}
        json: {nullable: true}
        error: {$ref: '#/components/schemas/Failure'}
    Group:
      type: object
      required: [workflowId, workflowName, node, code, message, count, unsettled, firstFailedAt, lastFailedAt]
      properties:
        workflowId: {type: string}
        workflowName: {type: string}
        node: {type: string}
        code: {type: string}
        message: {type: string}
        count: {type: integer}
        unsettled: {type: integer}
        firstFailedAt: {$ref: '#/components/schemas/Time'}
        lastFailedAt: {$ref: '#/components/schemas/Time'}
    ReplayRequest:
      type: object
      properties:
        loadWorkflow: {type: boolean, description: "Use the published version."}
        from: {type: string, description: "Start at this earlier node."}
        input: {nullable: true, description: "Start afresh, with this object or list as the trigger's items."}
        confirm: {type: boolean, description: "Allow writes to be repeated."}
        skipChanged: {type: boolean, description: "Count an item as done if it succeeded with a request that now differs."}
        dryRun: {type: boolean}
        wait: {type: boolean, description: "Answer once the replay has ended or begun a long wait. POST /executions/{id}/retry always waits."}
    Replay:
      type: object
      required: [id, retryOf, started, needsConfirmation, repeats, progressLost, keyed, unsettled, children]
      properties:
        id: {$ref: '#/components/schemas/Id'}
        retryOf: {$ref: '#/components/schemas/Id'}
        started: {type: boolean}
        needsConfirmation: {type: boolean}
        repeats: {type: array, items: {$ref: '#/components/schemas/Effect'}}
        progressLost: {type: boolean, description: "There may be other repeats than those listed."}
        skippable: {type: integer, description: "How many of the repeats skipChanged would count as done instead."}
        unsettled: {type: array, items: {$ref: '#/components/schemas/Effect'}, description: "Writes in doubt that must be settled first."}
        mayRepeat: {type: array, items: {$ref: '#/components/schemas/Effect'}, description: "After an undo: writes that stand, and are sent again only if their requests then differ."}
        undos: {type: array, items: {$ref: '#/components/schemas/Undo'}}
        keyed: {type: array, items: {$ref: '#/components/schemas/Effect'}, description: "Writes that are not sent again if their business keys come out the same. With corrected input they need confirmation."}
        children: {type: array, items: {$ref: '#/components/schemas/Id'}, description: "Sub-workflows that nobody awaits, that were stopped with it and are replayed with it."}
        execution: {$ref: '#/components/schemas/Execution'}
    ReplayAllRequest:
      type: object
      description: It takes either ids or filters. With neither, it replays every dead letter.
      properties:
        ids: {type: array, items: {$ref: '#/components/schemas/Id'}}
        workflowId: {type: string}
        versionId: {type: string}
        where: {$ref: '#/components/schemas/Where'}
        node: {type: string}
        code: {type: string}
        since: {$ref: '#/components/schemas/Time'}
        until: {$ref: '#/components/schemas/Time'}
        loadWorkflow: {type: boolean, description: "Use the published version."}
        from: {type: string, description: "Start at this earlier node."}
        input: {nullable: true, description: "Start afresh, with this object or list as the trigger's items."}
        confirm: {type: boolean, description: "Allow writes to be repeated."}
        skipChanged: {type: boolean, description: "Count an item as done if it succeeded with a request that now differs."}
        dryRun: {type: boolean}
        rate: {type: number, description: "Replays a second, 10 unless given."}
        maxFailures: {type: integer, description: "Failures in a row that stop it, 5 unless given."}
    Progress:
      type: object
      required: [total, resolved, failed, waiting, skipped, ready, outcomes, done]
      properties:
        total: {type: integer}
        resolved: {type: integer}
        undone: {type: integer}
        failed: {type: integer}
        waiting: {type: integer}
        skipped: {type: integer}
        ready: {type: integer}
        outcomes: {type: array, items: {$ref: '#/components/schemas/Outcome'}, description: "Those since the previous Progress."}
        done: {type: boolean}
        stopped: {type: string, description: "Why some letters were left alone."}
    Outcome:
      type: object
      required: [id, executionId, result]
      properties:
        id: {$ref: '#/components/schemas/Id'}
        executionId: {$ref: '#/components/schemas/Id'}
        result: {type: string, enum: [resolved, undone, failed, waiting, skipped, ready]}
        reason: {type: string}
    DiscardRequest:
      type: object
      description: It takes ids, filters or all.
      properties:
        ids: {type: array, items: {$ref: '#/components/schemas/Id'}}
        workflowId: {type: string}
        versionId: {type: string}
        where: {$ref: '#/components/schemas/Where'}
        node: {type: string}
        code: {type: string}
        since: {$ref: '#/components/schemas/Time'}
        until: {$ref: '#/components/schemas/Time'}
        all: {type: boolean}
        dryRun: {type: boolean}
    Discarded:
      type: object
      required: [discarded, replaying]
      properties:
        discarded: {type: integer}
        replaying: {type: integer, description: "Dead letters that were left alone because they are being replayed."}
    SettleRequest:
      type: object
      required: [done]
      properties:
        keys: {type: array, items: {type: string}, description: "With none, all of the letter's writes in doubt."}
        remaining: {type: boolean, description: "In place of keys: those that have not been settled yet."}
        done: {type: boolean}
    Credential:
      type: object
      required: [id, name, type, createdAt, updatedAt, isManaged, isGlobal, isResolvable, resolvableAllowFallback, resolverId, shared]
      properties:
        id: {type: string}
        name: {type: string}
        type: {type: string}
        createdAt: {$ref: '#/components/schemas/Time'}
        updatedAt: {$ref: '#/components/schemas/Time'}
        isManaged: {type: boolean}
        isGlobal: {type: boolean}
        isResolvable: {type: boolean}
        resolvableAllowFallback: {type: boolean}
        resolverId: {type: string, nullable: true}
        shared: {type: array, items: {type: object}}
    NewCredential:
      type: object
      required: [name, type, data]
      properties:
        id: {type: string, description: "Counts only in an import."}
        name: {type: string}
        type: {type: string}
        data: {type: object}
    CredentialChange:
      type: object
      properties:
        name: {type: string}
        type: {type: string}
        data: {type: object}
        isPartialData: {type: boolean, description: "Keep the fields that data leaves out."}
    ImportRequest:
      type: object
      required: [credentials]
      properties:
        credentials: {type: array, items: {$ref: '#/components/schemas/NewCredential'}}
        dryRun: {type: boolean}
    KeyPage:
      type: object
      required: [data, nextCursor]
      properties:
        data: {type: array, items: {$ref: '#/components/schemas/Key'}}
        nextCursor: {type: string, nullable: true}
    AuditPage:
      type: object
      required: [data, nextCursor]
      properties:
        data: {type: array, items: {$ref: '#/components/schemas/AuditEntry'}}
        nextCursor: {type: string, nullable: true}
    KeyRequest:
      type: object
      required: [name, role]
      properties:
        name: {type: string, pattern: '^[a-z0-9_-]{1,128}$'}
        role: {type: string, enum: [read, operate, administer]}
    Key:
      type: object
      required: [name, role, createdAt, createdBy]
      properties:
        name: {type: string}
        role: {type: string, enum: [read, operate, administer]}
        createdAt: {type: string, format: date-time}
        createdBy: {type: string}
        key: {type: string, description: Only in the answer to its creation.}
    AuditEntry:
      type: object
      required: [at, key, via, address, request, options, status, result]
      properties:
        at: {type: string, format: date-time}
        key: {type: string, description: The key's name.}
        via: {type: string, enum: [api, console]}
        address: {type: string}
        request: {type: string, description: The method and the path.}
        options: {type: object, description: The parts of the body that cannot hold a secret.}
        status: {type: integer, description: "The answer's status. It is 0 while the request runs, and stays so if its scheduler is lost."}
        result: {type: string}
    Rotated:
      type: object
      required: [credentials]
      properties:
        credentials: {type: integer}
    CredentialSchema:
      type: object
      required: [type, additionalProperties, properties, required]
      properties:
        type: {type: string}
        additionalProperties: {type: boolean}
        properties: {type: object}
        required: {type: array, items: {type: string}}
    Variable:
      type: object
      required: [key, value]
      properties:
        id: {type: string}
        key: {type: string}
        value: {type: string}
        type: {type: string}
