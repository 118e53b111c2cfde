# Solves the forest problem from MDPtoolbox's arrays. MDPD_URL names another server.
url <- Sys.getenv("MDPD_URL", "http://127.0.0.1:8080")

mdpd <- function(task, ...) {
  # Without digits = NA, toJSON rounds to four decimals and rows no longer sum to 1.
  body <- jsonlite::toJSON(list(...), digits = NA)
  response <- curl::curl_fetch_memory(paste0(url, "/v1/", task), curl::new_handle(postfields = body))
  result <- jsonlite::fromJSON(rawToChar(response$content))
  if (response$status_code != 200) stop(result$detail)
  result
}

P <- array(0, c(3, 3, 2))
P[, , 1] <- matrix(c(0.1, 0.9, 0, 0.1, 0, 0.9, 0.1, 0, 0.9), 3, byrow = TRUE)
P[, , 2] <- matrix(c(1, 0, 0, 1, 0, 0, 1, 0, 0), 3, byrow = TRUE)
R <- matrix(c(0, 0, 0, 1, 4, 2), 3, byrow = TRUE)

result <- mdpd("solve", P = P, R = R, axes = "state,next,action", index_base = 1, discount = 0.9)
print(data.frame(policy = result$policy, value = result$value))
