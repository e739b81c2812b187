# The jobs, permissions and inputs that the original actions call for. It passes no task_digest and no head_sha.
name: Strands Command

on:
  issue_comment:
    types: [created]
  workflow_dispatch:
    inputs:
      issue_id:
        required: true
      command:
        required: false
      session_id:
        required: false

jobs:
  authorization-check:
    if: startsWith(github.event.comment.body, '/strands') || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    permissions:
      contents: read
    outputs:
      approval-env: ${{ steps.auth.outputs.approval-env }}
    steps:
      - id: auth
        uses: OWNER/REPO/action-auth@REF
        with:
          skip-check: ${{ github.event_name == 'workflow_dispatch' }}
          username: ${{ github.event.comment.user.login || 'invalid' }}
          allowed-roles: triage,write,maintain,admin

  setup-and-process:
    needs: authorization-check
    environment: ${{ needs.authorization-check.outputs.approval-env }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
      issues: write
      pull-requests: write
    steps:
      - uses: OWNER/REPO/action-input-parser@REF
        with:
          issue_id: ${{ inputs.issue_id }}
          command: ${{ inputs.command }}
          session_id: ${{ inputs.session_id }}

  execute-readonly-agent:
    needs: setup-and-process
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      issues: read
      pull-requests: read
      id-token: write
    steps:
      - uses: OWNER/REPO/action-agent-runner@REF
        with:
          aws_role_arn: ${{ secrets.AWS_ROLE_ARN }}
          aws_secrets_manager_secret_id: ${{ secrets.AWS_SECRETS_MANAGER_SECRET_ID }}
          write_permission: "false"

  finalize:
    needs: [setup-and-process, execute-readonly-agent]
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
      issues: write
      pull-requests: write
    steps:
      - uses: OWNER/REPO/action-finalize@REF
