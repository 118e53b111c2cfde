function result = mdpd(task, P, R, varargin)
% MDPD  Run a task of mdpd on MDPtoolbox's P and R.
%   result = mdpd('solve', P, R, 'discount', 0.9) returns the response as a struct, with
%   result.policy and result.value. States and actions count from 1.
%
%   P is an S x S x A array, or a cell array of A matrices, which may be sparse.
%   R is S x A, S x 1, or shaped like P. Further arguments are a request's options, as pairs of a
%   name and a value. MDPD_URL and MDPD_API_KEY, in the environment, give the server and its key.
%   An error response raises an error whose identifier is mdpd:CODE.
  if mod(numel(varargin), 2) ~= 0
    error('mdpd:invalid_field', 'Options are pairs of a name and a value, as in ''discount'', 0.9.');
  end
  P = split_by_action(P);
  state_count = size(P{1}, 1);
  action_count = numel(P);
  if ~all(cellfun(@(matrix) isequal(size(matrix), [state_count, state_count]), P))
    error('mdpd:shape_mismatch', 'P must hold a %d x %d matrix for each action.', ...
          state_count, state_count);
  end

  % Each column is a pair, so that find lists the entries in CSR order.
  P = cellfun(@(matrix) sparse(double(matrix)), P, 'UniformOutput', false);
  columns = vertcat(P{:}).';
  [next, ~, probability] = find(columns);
  fields = [{'index_base', 1, ...
             'pair_state', repmat(1:state_count, 1, action_count), ...
             'pair_action', kron(1:action_count, ones(1, state_count)), ...
             'R', compute_pair_rewards(P, R), ...
             'P_indptr', [0, cumsum(full(sum(columns ~= 0, 1)))], ...
             'P_indices', next, 'P_data', probability}, varargin];
  members = cellfun(@(name, value) [jsonencode(name), ':', encode_value(value)], ...
                    fields(1:2:end), fields(2:2:end), 'UniformOutput', false);

  url = getenv('MDPD_URL');
  if isempty(url)
    url = 'http://127.0.0.1:8080';
  end
  url = [regexprep(url, '/$', ''), '/v1/', task];
  result = jsondecode(post_request(url, ['{', strjoin(members, ','), '}'], getenv('MDPD_API_KEY')));
  if isfield(result, 'code')
    error(['mdpd:', result.code], '%s', result.detail);
  end
end

function matrices = split_by_action(array)
  if iscell(array)
    matrices = array;
  elseif ismatrix(array)
    matrices = {array};
  else
    matrices = num2cell(array, [1, 2]);
  end
  matrices = reshape(matrices, 1, []);
end

function rewards = compute_pair_rewards(P, R)
  state_count = size(P{1}, 1);
  action_count = numel(P);
  if ~iscell(R) && isequal(size(R), [state_count, action_count])
    rewards = full(R(:));
    return
  elseif ~iscell(R) && isvector(R) && numel(R) == state_count
    rewards = repmat(full(R(:)), action_count, 1);
    return
  end
  R = split_by_action(R);
  if numel(R) ~= action_count || ~all(cellfun(@(matrix) isequal(size(matrix), size(P{1})), R))
    error('mdpd:shape_mismatch', 'R must be %d x %d, %d x 1, or shaped like P.', ...
          state_count, action_count, state_count);
  end
  rewards = zeros(state_count, action_count);
  for action = 1:action_count
    [state, next, probability] = find(P{action});
    reward = double(full(R{action}(sub2ind(size(P{action}), state, next))));
    weight = max(full(sum(P{action}, 2)), realmin);
    rewards(:, action) = accumarray(state, probability .* reward, [state_count, 1]) ./ weight;
  end
  rewards = rewards(:);
end

% jsonencode keeps only 15 digits, and writes the infinity that marks an unavailable action as null.
function text = encode_value(value)
  if isnumeric(value) && isvector(value)
    text = strrep(strrep(sprintf('%.17g,', full(value)), 'Inf', 'Infinity'), 'NaN', 'null');
    text = ['[', text(1:end - 1), ']'];
  else
    text = jsonencode(value);
  end
end

function text = post_request(url, body, api_key)
  if ~exist('OCTAVE_VERSION', 'builtin')
    headers = matlab.net.http.HeaderField('Content-Type', 'application/json');
    if ~isempty(api_key)
      headers(2) = matlab.net.http.HeaderField('Authorization', ['Bearer ', api_key]);
    end
    message = matlab.net.http.MessageBody();
    message.Payload = unicode2native(body, 'UTF-8');
    options = matlab.net.http.HTTPOptions('ConvertResponse', false, 'MaxRedirects', 0);
    response = send(matlab.net.http.RequestMessage('POST', headers, message), url, options);
    text = native2unicode(response.Body.Payload(:).', 'UTF-8');
    return
  end

  % Octave's webwrite sends only forms. curl runs without a shell, and reads the key from a pipe.
  [file, body_path] = mkstemp(fullfile(tempdir(), 'mdpd-XXXXXX'));
  cleanup = onCleanup(@() unlink(body_path));
  fwrite(file, body);
  fclose(file);
  [to_curl, from_curl, pid] = popen2('curl', {'--silent', '--show-error', '--header', '@-', ...
                                     '--data-binary', ['@', body_path], '--url', url}, true);
  if ~isempty(api_key)
    fprintf(to_curl, 'Authorization: Bearer %s\n', api_key);
  end
  fclose(to_curl);
  text = fread(from_curl, Inf, 'char=>char').';
  fclose(from_curl);
  [~, status] = waitpid(pid);
  if status ~= 0
    error('mdpd:connection', 'curl got no response from %s.', url);
  end
end
