%% A gen_server with planted costs. Run it with: erl -noshell -run stock main REQUESTS
-module(stock).
-behaviour(gen_server).
-export([main/1, init/1, handle_call/3, handle_cast/2]).

main([Requests]) ->
    {ok, Server} = gen_server:start_link(?MODULE, [], []),
    [ask(Server, N) || N <- lists:seq(1, list_to_integer(Requests))],
    halt().

ask(Server, N) ->
    gen_server:call(Server, {quote, N}),
    gen_server:call(Server, {audit, N}).

init([]) -> {ok, [{Id, Id rem 97} || Id <- lists:seq(1, 2000)]}.

handle_call({quote, N}, _From, Items) -> {reply, checksum(50000, N) + 1, Items};
handle_call({audit, N}, _From, Items) -> {reply, count_missing(Items, 40, N) + 1, Items}.

handle_cast(_, Items) -> {noreply, Items}.

%% Its time is in its own code.
checksum(0, Sum) -> Sum;
checksum(Left, Sum) ->
    checksum(Left - 1, (Sum * 31 + Left) rem 1000003).

%% Its time is in a built-in function.
count_missing(_, 0, Count) -> Count;
count_missing(Items, Left, Count) ->
    case lists:keymember(-Left, 1, Items) of
        true -> count_missing(Items, Left - 1, Count);
        false -> count_missing(Items, Left - 1, Count + 1)
    end.
