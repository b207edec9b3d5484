module example.com/routing

go 1.26.8
