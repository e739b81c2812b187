/** An error reply in the shape of GitHub's. */
export class HttpError extends Error {
  constructor(status, message, { errors = undefined, headers = {} } = {}) {
    super(message);
    this.reply = json(status, { message, errors, status: String(status) }, headers);
  }
}

export function json(status, value, headers = {}) {
  const body = value === undefined ? '' : JSON.stringify(value);
  return { status, headers: { 'content-type': 'application/json; charset=utf-8', ...headers }, body };
}

export function found(value, message = 'Not Found') {
  if (value === undefined || value === null) throw new HttpError(404, message);
  return value;
}

export function invalid(resource, field, message) {
  return new HttpError(422, 'Validation Failed', { errors: [{ resource, code: 'custom', field, message }] });
}

export function checkLength(resource, field, text, maximum) {
  if (text?.length > maximum && [...text].length > maximum) {
    throw invalid(resource, field, `${field} is too long (maximum is ${maximum} characters)`);
  }
}
