import { found, HttpError, invalid } from '../http.ts';
import * as render from '../render.ts';
import { listed } from './listing.ts';
import { checkActionsMayUsePulls } from './pulls.ts';

function commentIn(comments, id) {
  return found(comments.find((comment) => comment.id === Number(id)));
}

export const REVIEWS = {
  'GET /repos/{owner}/{repo}/pulls/{pull_number}/reviews': {
    scope: 'pull-requests:read',
    serve: ({ item, caller, page }) =>
      page(item.reviews.filter(({ state, user }) => state !== 'PENDING' || user === caller?.login)).map((review) =>
        render.review(item, review),
      ),
  },
  'POST /repos/{owner}/{repo}/pulls/{pull_number}/reviews': {
    scope: 'pull-requests:write',
    serve({ repo, item, caller, body: { body, event = null, comments = [], commit_id: commit } }) {
      if (event === 'APPROVE') checkActionsMayUsePulls(repo, caller);
      else if (event && !body) throw invalid('PullRequestReview', 'body', `body is required for ${event}`);
      if (comments.some(({ line }) => line === undefined)) {
        throw new HttpError(422, 'Unprocessable Entity', { errors: ['Line could not be resolved'] });
      }
      return render.review(item, item.review({ body, event, comments, commit, user: caller.login }));
    },
  },
  'GET /repos/{owner}/{repo}/pulls/{pull_number}/comments': {
    scope: 'pull-requests:read',
    serve: ({ item, query, page }) => page(listed(item.reviewComments, query, 'asc')).map(render.reviewComment),
  },
  'POST /repos/{owner}/{repo}/pulls/{pull_number}/comments': {
    scope: 'pull-requests:write',
    status: 201,
    serve({ item, caller, body: { commit_id: commit, in_reply_to, subject_type, ...comment } }) {
      if (in_reply_to) {
        return render.reviewComment(
          item.reply(commentIn(item.reviewComments, in_reply_to), comment.body, caller.login),
        );
      }
      if ((subject_type === 'file') !== (comment.line === undefined)) {
        throw invalid('PullRequestReviewComment', 'line', 'Give either line, or subject_type: file');
      }
      return render.reviewComment(item.reviewComment({ ...comment, commit, user: caller.login }));
    },
  },
  'POST /repos/{owner}/{repo}/pulls/{pull_number}/comments/{comment_id}/replies': {
    scope: 'pull-requests:write',
    status: 201,
    serve: ({ item, caller, params, body }) =>
      render.reviewComment(item.reply(commentIn(item.reviewComments, params.comment_id), body.body, caller.login)),
  },
};
