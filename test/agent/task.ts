export const trusted = (key, text) => ({ key, source: `${key} by @ada (write)`, trusted: true, text });
export const untrusted = (key, text) => ({ key, source: `${key} by @mallory (read)`, trusted: false, text });

const ada = { login: 'ada', id: 1, role: 'write' };

/** An implementer's Task for issue 7. */
export function agentTask(overrides = {}) {
  return {
    version: 1,
    kind: 'agent',
    repository: 'acme/widgets',
    run_id: '1',
    actor: ada,
    target: { kind: 'issue', number: 7, title: 'Add paging', body: 'Lists need paging.', author: ada },
    default_branch: 'trunk',
    config_commit: 'a'.repeat(40),
    org_policy: '',
    agent: { name: 'implementer', writes: ['push'] },
    branch_name: 'agent-tasks/7',
    cannot_push: null,
    start_commit: 'a'.repeat(40),
    base_branch: 'trunk',
    is_fork: false,
    head_repo: null,
    session_id: 'implementer-agent-tasks-7',
    system_prompt: 'You implement issues.',
    prompt: 'You are working on issue 7.',
    request: { source: 'command by @ada (write)', trusted: true, text: 'implement it with cursors' },
    conversation: [trusted('issue', 'Lists need paging.')],
    participants: ['ada'],
    created_items: [],
    ...overrides,
  };
}
